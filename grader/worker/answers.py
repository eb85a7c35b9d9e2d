"""What a call returned, made ready to cross to the grader."""

from typing import Any

import numpy as np

from grader.model import wire
from grader.model.codes import Code
from grader.model.finding import Finding

_MAX_KEPT_CELLS = 1 << 16
_GLIMPSED = np.random.default_rng().random(256)  # places, as shares of an array's length

CHANGED_LATE = Finding(
    code=Code.MISSING_SYNC,
    message="The answer was still being written after the function had returned.",
    hint="Wait for every thread that you start.",
)


class PreviousAnswer:
    """A small answer's arrays, held as its caller might hold them."""

    def __init__(self, value: Any) -> None:
        parts = value if isinstance(value, tuple | list) else (value,)
        arrays = (part for part in parts if hasattr(part, "dtype") and hasattr(part, "size"))
        self._arrays = [array for array in arrays if 1 < array.size <= _MAX_KEPT_CELLS]
        self._contents = self._read()

    def is_changed_by(self, new: Any) -> bool:
        """A device array is not fetched again, since that would show in the trace."""
        parts = new if isinstance(new, tuple | list) else (new,)
        return self._read() != self._contents or any(a is b for a in self._arrays for b in parts)

    def _read(self) -> list[bytes]:
        return [array.tobytes() for array in self._arrays if isinstance(array, np.ndarray)]


def sample_cells(value: Any) -> list[bytes]:
    """A few cells of each array. Copying all of them before the clock stops would be timed."""
    if isinstance(value, tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return [cells for item in items for cells in sample_cells(item)]
    if isinstance(value, np.ndarray) and value.size:
        return [value.flat[(_GLIMPSED * value.size).astype(int)].tobytes()]
    return []


def copied(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(copied, value))
    if isinstance(value, dict):
        return {key: copied(item) for key, item in value.items()}
    return value.copy() if isinstance(value, np.ndarray) else value


def on_host(value: Any, depth: int = 0) -> Any:
    """The answer with its device arrays fetched."""
    if isinstance(value, np.ndarray):
        return np.ndarray.view(value, np.ndarray)
    if hasattr(value, "copy_to_host"):
        return value.copy_to_host()
    if hasattr(value, "get") and hasattr(value, "dtype"):  # CuPy's and PyOpenCL's arrays
        return value.get()
    if isinstance(value, tuple | list | dict) and depth < wire.MAX_DEPTH:
        if len(value) > wire.MAX_ITEMS:
            return value
        if isinstance(value, dict):
            return {key: on_host(item, depth + 1) for key, item in value.items()}
        return tuple(on_host(item, depth + 1) for item in value)
    return value
