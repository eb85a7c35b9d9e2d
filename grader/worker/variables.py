"""The numbers that a script's variables hold."""

import dis
from collections.abc import Iterable
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import NDArray


def on_line(frame: FrameType, offset: int) -> list[NDArray[Any]]:
    """Of the variables named on the lines of the frame's instruction at this offset."""
    instructions = [item for item in dis.get_instructions(frame.f_code) if item.positions]
    spans = [item.positions for item in instructions if item.offset <= offset and item.positions]
    lines = range(spans[-1].lineno or 0, (spans[-1].end_lineno or 0) + 1) if spans else ()
    names: list[object] = []
    for item in instructions:
        if item.opname.startswith("LOAD_") and item.positions and item.positions.lineno in lines:
            is_variable = not any(kind in item.opname for kind in ("ATTR", "METHOD", "CONST"))
            several = item.argval if isinstance(item.argval, tuple) else (item.argval,)
            names += several if is_variable else ()
    scope = frame.f_globals | dict(frame.f_locals)
    return _as_arrays(scope.get(name) for name in names if isinstance(name, str))


def own_copies(values: Iterable[object]) -> list[NDArray[Any]]:
    """Not views of memory that the device shares: those hold what nobody need have read."""
    return [array for array in _as_arrays(values) if _is_on_heap(array)]


def _as_arrays(values: Iterable[object]) -> list[NDArray[Any]]:
    numbers = (value for value in values if isinstance(value, np.ndarray | float | np.number))
    return [np.asarray(value) for value in numbers]


def _is_on_heap(array: Any) -> bool:
    while isinstance(array, np.ndarray) and not array.flags.owndata:
        array = array.base
    return isinstance(array, np.ndarray)
