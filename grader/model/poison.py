"""Bit patterns that stand in for values which a program has no right to see.

Each is a huge negative number as a float32, as an int32 and, twice over, as a float64. None is a
NaN, which would pass a check such as `fabs(a - b) > tolerance` that garbage fails on a card.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

UNSET = 0xECFBDEAD  # memory that nothing has written
SPOILT = 0xECFCDEAD  # computed from an unset or stray load
PENDING = 0xECFDDEAD  # written by device work that the host has not waited for
VARIABLE = 0xECFEDEAD  # a local variable that has not been given a value

HUGE = 1e20  # what is computed from a pattern mostly lies beyond this


def as_number(pattern: int, dtype: np.dtype[Any]) -> Any:
    """For a type of at least four bytes."""
    return np.full(dtype.itemsize // 4, pattern, np.uint32).view(dtype)[0]


def holds(values: NDArray[Any], pattern: int) -> NDArray[np.bool_]:
    """Which cells carry the pattern, also after a change of sign or to a wider type."""
    cells: NDArray[np.bool_] = np.zeros(values.shape, bool)
    if values.dtype.kind == "c":
        return holds(values.real, pattern)
    if values.dtype.kind in "iu" and values.itemsize >= 4:
        cells = values.astype(np.uint32) == pattern
    elif values.dtype.kind == "f" and values.itemsize >= 4:
        for width in {4, min(values.itemsize, 8)}:
            cells |= np.abs(values) == -as_number(pattern, np.dtype(f"f{width}"))
    elif values.dtype.kind in "iuf" and values.nbytes >= 8:
        cells = _in_runs(np.ascontiguousarray(values), pattern).reshape(values.shape)
    return cells


def is_wild(values: NDArray[Any]) -> bool:
    """Whether a pattern may have gone into these floats."""
    return not (np.abs(values) < np.float64(HUGE)).all()


def _in_runs(narrow: NDArray[Any], pattern: int) -> NDArray[np.bool_]:
    """Cells narrower than a word. One word's worth may match by chance, so it takes two."""
    data, run = narrow.reshape(-1).view(np.uint8), pattern.to_bytes(4, "little") * 2
    covered = np.zeros(data.size, bool)
    if (first := data.tobytes().find(run)) >= 0:
        start = first % 4
        words = data[start : start + (data.size - start) // 4 * 4].view(np.uint32)
        covered[start : start + words.nbytes] = (words == pattern).repeat(4)
    return covered[:: narrow.itemsize]
