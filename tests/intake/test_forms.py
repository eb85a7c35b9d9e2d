"""The same work, handed in in many forms, gets the same mark and the finding at the same code."""

import shutil

import pytest

from support import graded, notebook_of, write_course

pytestmark = pytest.mark.slow

CHECKS = """
import numpy as np
import grader

@check("Doubles", points=2)
def test_doubles(submission):
    x = np.arange(10, dtype=np.float32)
    grader.assert_close(submission.solve(x).value, 2 * x, dtype=np.float32, scale=1, units=1)

@check("In bounds", points=1, group="safety")
def test_bounds(submission):
    grader.assert_in_bounds(submission)
"""
FAULT = "x[cuda.grid(1)] *= 2  # café"
KERNEL = f"from numba import cuda\n\n@cuda.jit\ndef double(x):\n    {FAULT}\n"
HOST = "def solve(x):\n    x = x.copy()\n    double[1, 32](x)\n    return x\n"
WHOLE = KERNEL + HOST
PLOTS = """import matplotlib.pyplot as plt
kernel = double
from pylab import *
from tqdm import auto, tqdm_notebook
import time
class Timer: clock = time.perf_counter
def solve(x):
    x = array(x)
    for _ in list(zip(auto.trange(9), tqdm_notebook(range(9))))[8:]:
        kernel[1, 32](x)
    title(f"{Timer().clock()} {len(gcf().axes)}")
    figure, (left, right) = plt.subplots(1, 2)
    (curve,) = left.plot(x)
    plt.savefig("/home/me/x.png")
    return x
plt.plot(solve(__import__("numpy").ones(1 << 13)))
"""
C_FAULT = "x[threadIdx.x] *= 2;  // café"
C_KERNEL = f'extern "C" __global__ void twice(float *x) {{\n    {C_FAULT}\n}}\n'
C_HOST = """import cupy
twice = cupy.RawKernel(open("kernels\\\\twice.cpp").read(), "twice")
def solve(x):
    x = cupy.asarray(x)
    twice((1,), (32,), (x,))
    return x
"""
BENCHMARK = """import numpy as np
%timeit -n 1 solve(np.ones(32))
for double in [double]:
    while True: pass
"""
# name: the files, their encoding, and the finding's file, cell and line
FORMS = {
    "clean": ({"task.py": WHOLE}, "utf-8", ("task.py", None, 5)),
    "Windows": ({"TASK.py": WHOLE.replace("\n", "\r\n")}, "utf-16", ("TASK.py", None, 5)),
    "plots": ({"task.py": KERNEL + PLOTS}, "utf-8-sig", ("task.py", None, 5)),
    "helper package in a subfolder": (
        {"hw/task.py": f"from lib.kernels import double\n{HOST}", "hw/lib/kernels.py": KERNEL},
        "latin-1",
        ("hw/lib/kernels.py", None, 5),
    ),
    "relative import of a helper, which imports one named like Python's own": (
        {
            "task.py": f"from .tools import double\n{HOST}",
            "tools.py": "from queue import double",
            "queue.py": KERNEL,
        },
        "utf-8",
        ("queue.py", None, 5),
    ),
    "kernel file": (
        {"hw/task.py": C_HOST, "hw/Kernels/Twice.cpp": C_KERNEL},
        "utf-16",
        ("hw/Kernels/Twice.cpp", None, 2),
    ),
    "notebook": (
        {
            "Untitled.ipynb": notebook_of(
                *("# Task", "!touch ran\n%matplotlib inline\nfrom google.colab import drive"),
                *("def solve(x): ...", "def broken(:", f"%%time\n{KERNEL}", HOST, BENCHMARK),
            )
        },
        "utf-8",
        ("Untitled.ipynb", 5, 6),
    ),
    "notebook that writes the file": (
        {
            "hw.ipynb": notebook_of(
                f"%%writefile task.py\n{HOST}",
                f"%%writefile -a task.py\n{KERNEL}",
                "!python task.py",
            )
        },
        "utf-8",
        ("hw.ipynb", 2, 6),
    ),
    "notebook that writes the kernel": (
        {"hw.ipynb": notebook_of(f"%%writefile kernels/twice.cpp\n{C_KERNEL}", C_HOST)},
        "utf-8",
        ("hw.ipynb", 1, 3),
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gets_the_same_mark(name, tmp_path):
    files, encoding, place = FORMS[name]
    for file, text in files.items():
        (tmp_path / "work" / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "work" / file).write_bytes(text.encode(encoding))
    path = tmp_path / "work"
    if "subfolder" in name:
        path = shutil.make_archive(path, "zip", path)
    course = write_course(tmp_path / "course", CHECKS, "[limits]\nseconds = 9\n")
    result = graded("task", path, "--course", course)
    first, *advice = result["findings"]
    assert (result["score"], first["code"], first["lost"]) == (2, "out-of-bounds", 1)
    assert (first["file"], first.get("cell"), first["line"]) == place
    assert first["source"] in (FAULT, C_FAULT)
    assert {finding["code"] for finding in advice} <= {"top-level-code"}
