"""Runs NumPy on an array that holds a pattern, and passes the pattern on to what depends on it.

The call is made twice, once with other values in those cells. Whatever differs depends on them.
"""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from grader.model import poison

PATTERNS = (poison.PENDING, poison.SPOILT, poison.UNSET)

Use = Callable[[int], None]

_LEAST_INTEGER = max(int(poison.as_number(pattern, np.dtype("i4"))) for pattern in PATTERNS)


def pattern_in(array: NDArray[Any]) -> int:
    """Or 0. One quick pass clears nearly every array."""
    kind = array.dtype.kind
    if fields := array.dtype.names:
        return max(pattern_in(array[name]) for name in fields)
    if kind not in "fiuc" or not array.size:
        return 0
    if array.itemsize >= 4:
        if kind == "f" and -poison.HUGE < array.min() <= array.max() < poison.HUGE:
            return 0
        if kind == "i" and array.min() > _LEAST_INTEGER:
            return 0
        if kind == "u" and array.max() < min(PATTERNS):
            return 0
    return next((pattern for pattern in PATTERNS if poison.holds(array, pattern).any()), 0)


class Operand(np.ndarray[Any, Any]):
    """Stands for an array in one operator, so that the ufunc behind it comes here."""

    _given: tuple[NDArray[Any], int, Use]

    @classmethod
    def of(cls, array: NDArray[Any], pattern: int, use: Use) -> Self:
        operand = np.ndarray.view(array, cls)
        operand._given = array, pattern, use
        return operand

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        def given(item: Any) -> Any:
            return item._given[0] if isinstance(item, Operand) else item

        if "out" in options:
            options["out"] = tuple(map(given, options["out"]))
        function = getattr(ufunc, method)
        return call(function, tuple(map(given, inputs)), options, *self._given[1:])


def call(
    function: Any, arguments: tuple[Any, ...], options: dict[str, Any], pattern: int, use: Use
) -> Any:
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        other = _with_other_values(function, arguments, options, np.nan)
        if getattr(other, "dtype", np.dtype("f")).kind in "iu":  # NaN is cast as a pattern is
            other = _with_other_values(function, arguments, options, 100)
        result = function(*arguments, **options)
        results, others = (x if isinstance(x, tuple) else (x,) for x in (result, other))
        is_test = isinstance(getattr(function, "__self__", function), np.ufunc)
        for index, part in enumerate(results):
            if not isinstance(part, np.ndarray | np.generic | float | int):
                continue
            cells, probe = np.asarray(part), np.asarray(others[min(index, len(others) - 1)])
            if cells.dtype.kind == "b":
                is_use = is_test
            elif cells.dtype.kind not in "fiuc":
                is_use = False
            elif (probe.shape, probe.dtype) != (cells.shape, cells.dtype):
                is_use = True
            else:
                depends = (cells != probe) & ((cells == cells) | (probe == probe))
                is_use = bool(depends.any()) and not _pass_on(cells, depends, pattern)
            if is_use:
                use(pattern)
    return result


def _with_other_values(
    function: Any, arguments: tuple[Any, ...], options: dict[str, Any], other: float
) -> Any:
    """On copies, so that nothing is changed twice. None if that fails."""

    def replaced(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(replaced, value))
        if not isinstance(value, np.ndarray | np.number | float):
            return value
        cells = np.array(value)
        for pattern in PATTERNS if cells.dtype.kind in "fiuc" else ():
            is_marked = poison.holds(np.asarray(value), pattern)
            cells[is_marked] = other if cells.dtype.kind in "fc" else 1
        return cells if isinstance(value, np.ndarray) else type(value)(cells)

    if isinstance(owner := getattr(function, "__self__", None), np.ndarray):
        function = getattr(replaced(owner), function.__name__)
    try:
        return function(*replaced(arguments), **{k: replaced(v) for k, v in options.items()})
    except Exception:
        return None


def _pass_on(cells: NDArray[Any], depends: NDArray[np.bool_], pattern: int) -> bool:
    """False for a single number, which nobody computes unless they want it."""
    if not cells.ndim:
        return False
    for known in PATTERNS:  # it may be a view of the input
        depends &= ~poison.holds(cells, known)
    if cells.flags.writeable:
        words = np.full(cells.nbytes // 4 + 1, pattern, np.uint32).view(np.uint8)
        marks = words[: cells.nbytes].view(cells.dtype).reshape(cells.shape)
        if cells.dtype.kind == "f" and cells.itemsize >= 4:
            marks = np.copysign(marks, cells)  # so that `abs(error) < limit` stays false
        np.copyto(cells, marks, where=depends)
    return True
