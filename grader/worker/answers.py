"""What a call returned, made ready to cross to the grader."""

from typing import Any

import numpy as np

from grader.model import wire
from grader.model.finding import Finding

_GLIMPSED = np.random.default_rng().random(256)  # places, as shares of an array's length

CHANGED_LATE = Finding(
    code="missing-sync",
    message="The answer was still being written after the function had returned.",
    hint="Wait for every thread that you start.",
)


def glimpse(value: Any) -> list[bytes]:
    """A few cells of each array. Copying all of them before the clock stops would be timed."""
    if isinstance(value, tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return [cells for item in items for cells in glimpse(item)]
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
