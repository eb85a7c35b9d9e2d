"""Bit patterns that stand in for values which a program has no right to see.

Each is a quiet NaN both as one float32 and, twice over, as one float64, so it survives
arithmetic on the host and can be recognised in the answer.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

UNSET = 0x7FFBDEAD  # memory that nothing has written
SPOILT = 0x7FFCDEAD  # computed from an unset or stray load
PENDING = 0x7FFDDEAD  # written by device work that the host has not waited for


def holds(values: NDArray[Any], pattern: int) -> NDArray[np.bool_]:
    """Which cells carry the pattern, at either width and with either sign."""
    if values.dtype.kind in "iu" and values.itemsize >= 4:
        low_words: NDArray[np.bool_] = values.astype(np.uint32) == pattern
        return low_words
    if values.dtype.kind != "f":
        return np.zeros(values.shape, bool)
    with np.errstate(all="ignore"):
        bits = values.astype(np.float32).view(np.uint32) & np.uint32(0x7FFFFFFF)
    narrowed = np.array([pattern, pattern], np.uint32).view(np.float64).astype(np.float32)
    return np.isin(bits, [pattern, int(narrowed.view(np.uint32)[0])])
