"""The tiled references with their tiles taken out."""

import re

from support import ROOT

LANGUAGES = ("numba", "cuda", "opencl")
_LOOP_OVER_TILES = {
    "python": re.compile(r"    for start in .*?finished with \w+\n", re.DOTALL),
    "c": re.compile(r"    for \(int start.*?finished with \w+\n    \}\n", re.DOTALL),
}
_PRODUCT = {
    "python": """    for i in range(k if row < m and column < n else 0):
        total += a[row, i] * b[i, column]
""",
    "c": """    if (row < m && column < n)
        for (int i = 0; i < k; i++) total += a[row * k + i] * b[i * n + column];
""",
}
_POTENTIAL = {
    "python": """    for j in range(n):
        if j != own:
            dx, dy, dz = position[j, 0] - x, position[j, 1] - y, position[j, 2] - z
            total += libdevice.rsqrt(dx * dx + dy * dy + dz * dz)
""",
    "c": """    for (int j = 0; j < n; j++) {
        double dx = position[3 * j] - position[3 * own];
        double dy = position[3 * j + 1] - position[3 * own + 1];
        double dz = position[3 * j + 2] - position[3 * own + 2];
        if (j != own) total += rsqrt(dx * dx + dy * dy + dz * dz);
    }
""",
}
LOOPS = {"assignment2": _PRODUCT, "assignment3": _PRODUCT, "assignment5": _POTENTIAL}


def untiled(assignment, language, folder):
    (source,) = (ROOT / "reference" / assignment / language).glob("*.*")
    kind = "python" if language == "numba" else "c"
    text, changes = _LOOP_OVER_TILES[kind].subn(LOOPS[assignment][kind], source.read_text())
    assert changes == 1
    (folder := folder / language).mkdir()
    (folder / source.name).write_text(text)
    return folder
