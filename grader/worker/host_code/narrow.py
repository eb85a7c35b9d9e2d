"""Single cells of under four bytes, which show a pattern only together with their neighbours."""

import ctypes
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from grader.model import poison
from grader.worker.host_code.derived import PATTERNS, Use

_WORDS = {pattern: pattern.to_bytes(4, "little") for pattern in PATTERNS}
_BYTES = frozenset(b"".join(_WORDS.values()))
_RUN = 8  # bytes, as in poison.holds


class Cells:
    """Stands for an array in one subscript."""

    def __init__(self, array: NDArray[Any], use: Use) -> None:
        self._array, self._use = array, use

    def __getitem__(self, index: Any) -> Any:
        value = self._array[index]
        if isinstance(value, np.generic) and (value is np.True_ or value.tobytes()[0] in _BYTES):
            axes = index if isinstance(index, tuple) else (index,)
            if pattern := self._pattern_at(np.asarray(self._array)[*axes, ...].ctypes.data):
                self._use(pattern)
        return value

    def _pattern_at(self, address: int) -> int:
        low, high = byte_bounds(self._array)
        if not low <= address < high:  # the index has made a copy
            return 0
        for start in range(max(low, address - _RUN + 1), min(address, high - _RUN) + 1):
            run = ctypes.string_at(start, _RUN)
            if pattern := next((p for p, word in _WORDS.items() if run in word * 3), 0):
                return pattern
        is_no_truth = self._array.dtype == bool and ctypes.string_at(address, 1)[0] in _BYTES
        return poison.UNSET if is_no_truth else 0
