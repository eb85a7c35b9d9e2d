"""The pictures of arrays: error maps as SVG paths, and fields as PNG."""

import base64
import itertools
import struct
import zlib

from grader.model.evidence import NO_NUMBER, TOP_SHADE, ErrorMap, Level

MAP_WIDTH = 320

# From dark to light all the way, so that it reads without colour too.
_STOPS = ((12, 16, 56), (84, 40, 130), (190, 70, 100), (244, 150, 60), (252, 244, 180))
_NO_NUMBER_COLOUR = (0, 200, 220)
_MAX_PATCH = 40
_MIN_SIDE = 40


def map_size(errors: ErrorMap) -> tuple[float, float]:
    """Patches are square, unless the map would then be too thin to see."""
    rows, columns = len(errors.rows), len(errors.rows[0])
    patch = min(MAP_WIDTH / max(rows, columns), _MAX_PATCH)
    return round(max(columns * patch, _MIN_SIDE), 2), round(max(rows * patch, _MIN_SIDE), 2)


def map_paths(errors: ErrorMap) -> dict[Level, str]:
    """For each level that occurs, its patches."""
    width, height = map_size(errors)
    wide, tall = width / len(errors.rows[0]), height / len(errors.rows)
    paths: dict[Level, str] = {}
    for y, row in enumerate(errors.rows):
        x = 0
        for digit, run in itertools.groupby(row):
            level, length = Level(int(digit)), len(list(run))
            left, right = f"{x * wide:.4g}", f"{(x + length) * wide:.4g}"
            box = f"M{left} {y * tall:.4g}H{right}V{(y + 1) * tall:.4g}H{left}z"
            paths[level] = paths.get(level, "") + (box if level else "")
            x += length
    return dict(sorted(paths.items()))


def field(shades: bytes, columns: int) -> str:
    """A data: address."""
    rows = [shades[start : start + columns] for start in range(0, len(shades), columns)]
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", columns, len(rows), 8, 3, 0, 0, 0),  # with a palette
        b"PLTE": bytes(part for shade in range(256) for part in _colour(shade)),
        b"IDAT": zlib.compress(b"".join(b"\0" + row for row in rows)),
        b"IEND": b"",
    }
    png = b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        for name, data in chunks.items()
    )
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def scale() -> str:
    return field(bytes(range(TOP_SHADE + 1)), TOP_SHADE + 1)


def has_missing(shades: bytes) -> bool:
    return NO_NUMBER in shades


def _colour(shade: int) -> tuple[int, ...]:
    if shade == NO_NUMBER:
        return _NO_NUMBER_COLOUR
    position = shade / TOP_SHADE * (len(_STOPS) - 1)
    index = min(int(position), len(_STOPS) - 2)
    ends = zip(_STOPS[index], _STOPS[index + 1], strict=True)
    return tuple(round(low + (high - low) * (position - index)) for low, high in ends)
