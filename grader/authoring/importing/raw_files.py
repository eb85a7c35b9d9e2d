"""Guesses the type of the cells in a binary file that a solution wrote."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_HEADER_CELLS = 4  # which may be sizes
_SMALLEST, _LARGEST = 1e-20, 1e20
_SMALL_INTEGER = 1 << 23  # as a float, a smaller one would be subnormal


def cell_type(content: bytes, code: str) -> str:
    """A NumPy name. A float is only suspected if the program's code has one."""
    if not content or len(content) % 4:
        return "uint8"
    words = np.frombuffer(content, np.int32)
    if (np.abs(words.astype(np.int64)) < _SMALL_INTEGER).all():
        return "int32"
    is_single = "float" in code and _is_plausible(words.view(np.float32))
    has_double = "double" in code or "numpy" in code
    is_double = has_double and not words.size % 2 and _is_plausible(words.view(np.float64))
    if is_double and not (is_single and words[::2].any()):  # a round double's low half is zero
        return "float64"
    return "float32" if is_single else "uint8"


def _is_plausible(cells: NDArray[Any]) -> bool:
    if not np.isfinite(cells).all():
        return False
    sizes = np.abs(cells)
    body = sizes[_HEADER_CELLS:] if cells.size > 4 * _HEADER_CELLS else sizes
    is_tiny = (body != 0) & (body < _SMALLEST)
    return bool(sizes.max() < _LARGEST and is_tiny.mean() < 0.01)
