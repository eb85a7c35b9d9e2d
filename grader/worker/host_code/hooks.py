"""The functions that rewritten host code calls.

Each returns what the code would have had without it, after a look at whether the value holds a
pattern of model/poison.py. `callee` wraps calls of library functions: the lists below say which of
them use every cell, and which only change an array's layout.
"""

import math
import sys
from _typing import _idfunc  # type: ignore[import-not-found]
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from inspect import ismodule
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from grader.model import poison
from grader.worker.host_code import derived, narrow

# Hooks make a loop several times as slow, which must not use up a student's time. So a graded call
# gets this many, about a second's worth. Its answer is checked in any case.
GRADED_LOOKS = 2_000_000
_CELLS_A_LOOK = 512
_MAX_ITEMS = 1000  # of a list, at each end
_MAX_DEPTH = 3
_MANY_CELLS = 1 << 16  # among which one integer may match by chance
_NUMBERS = {float, int, np.float32, np.float64, np.int32, np.uint32, np.int64, np.uint64}
_BY_VALUE = {
    poison.as_number(pattern, np.dtype(kind)).item(): pattern
    for pattern in derived.PATTERNS
    for kind in ("f4", "f8", "i4", "u4", "i8", "u8")
}
_BY_VALUE |= {-value: pattern for value, pattern in _BY_VALUE.items() if isinstance(value, float)}
_DISPATCHERS = (np.ufunc, type(np.sum))
# These depend on every number that they are given.
_USERS = {print, float, int, bool, complex, str, repr, format, abs, round, sum, min, max, sorted}
_USERS |= {any, all, *_NUMBERS}
_USING_PACKAGES = {"json", "_csv", "csv", "tabulate", "cmath"}
_USING_PACKAGES |= {
    "math",
    "statistics",
    "logging",
    "pprint",
    "matplotlib",
    "PIL",
    "imageio",
    "cv2",
}
_USING_NAMES = {"allclose", "isclose", "array_equal", "array_equiv", "all", "any", "count_nonzero"}
_USING_NAMES |= {"save", "savez", "savez_compressed", "savetxt", "tofile", "dump", "array2string"}
# These may use only a part of an array. A pattern has gone into an answer that is huge.
_COMPILED_PACKAGES = {"numba", "scipy", "sklearn", "skimage"}
# These look only at an array's layout, or at few of its cells.
_LAYOUT = """empty_like zeros_like ones_like full_like shape size ndim reshape ravel view asarray
asanyarray ascontiguousarray asfortranarray transpose squeeze swapaxes moveaxis expand_dims split
array_split broadcast_to atleast_1d atleast_2d frombuffer as_strided require resize setflags fill
item at take put searchsorted may_share_memory shares_memory result_type can_cast iscomplexobj"""
_LAYOUT_NAMES = set(_LAYOUT.split())


class Listener(Protocol):
    def used(self, pattern: int, *, may_be_chance: bool = False) -> None: ...

    def read(self, array: NDArray[Any]) -> None:
        """The host reads these cells, which may be managed memory."""


_listener: Listener | None = None
_looks_left = math.inf
_lasting: dict[int, tuple[Any, Any]] = {}  # functions of libraries, and what `callee` makes of them
turns: Callable[[Iterable[Any]], Iterable[Any]] = _idfunc  # of a loop; a dry run cuts them short
is_checking = True  # if not, a program's own `assert`, `raise` and exit are passed over


def connect(listener: Listener) -> None:
    global _listener
    _listener = listener


def is_connected() -> bool:
    return _listener is not None


def allow(looks: float) -> None:
    """With none left, each hook is swapped for the quickest function that does nothing."""
    global _looks_left
    _looks_left = looks
    globals().update(_HOOKS if looks > 0 else dict.fromkeys(_HOOKS, _idfunc))
    if not is_checking:
        globals()["callee"] = _HOOKS["callee"] if looks > 0 else _unless_a_check


@contextmanager
def not_looking() -> Iterator[None]:
    left = _looks_left
    allow(0)
    try:
        yield
    finally:
        allow(left)


def operand(value: Any) -> Any:
    """Of arithmetic."""
    global _looks_left
    if (_looks_left := _looks_left - 1) < 0:
        allow(0)
    elif type(value) in _NUMBERS:
        if value in _BY_VALUE:
            _use(_BY_VALUE[value])
    elif isinstance(value, np.ndarray) and (pattern := _look(value)):
        if pattern == poison.PENDING:
            _use(pattern)
        elif not isinstance(value, np.matrix | np.ma.MaskedArray):
            return derived.Operand.of(value, pattern, _use)
    return value


def _used(value: Any, depth: int = 0) -> Any:
    """Compared, printed or the like."""
    global _looks_left
    kind = type(value)
    if (_looks_left := _looks_left - 1) < 0:
        allow(0)
    elif kind in _NUMBERS:
        if value in _BY_VALUE:
            _use(_BY_VALUE[value])
    elif isinstance(value, np.ndarray):
        if pattern := _look(value):
            is_lone = value.size > _MANY_CELLS and poison.holds(value, pattern).sum() == 1
            _use(pattern, may_be_chance=bool(is_lone) and value.dtype.kind != "f")
    elif kind in (list, tuple, dict) and depth < _MAX_DEPTH:
        items = value if kind is not dict else [*value.values()]
        for item in items if len(items) < _MAX_ITEMS else items[:_MAX_ITEMS] + items[-_MAX_ITEMS:]:
            _used(item, depth + 1)
    return value


used = _used


def tested(value: Any) -> Any:
    """A list is true whatever it holds."""
    return _used(value, _MAX_DEPTH)


def copied(value: Any) -> Any:
    if _listener and isinstance(value, np.ndarray):
        _listener.read(value)
    return value


def indexed(value: Any) -> Any:
    """One of its cells is about to be used."""
    if isinstance(value, np.ndarray) and value.itemsize < 4:
        return narrow.Cells(value, _use)
    return value


def callee(function: Any) -> Any:
    """The function itself, unless its arguments matter."""
    global _looks_left
    if (_looks_left := _looks_left - 3) < 0:
        allow(0)
    if not is_checking and (passed_over := _unless_a_check(function)) is not function:
        return passed_over
    if lasting := _lasting.get(id(function)):
        return lasting[1]
    watched, kind = _watched(function), type(function)
    if kind in _DISPATCHERS or (kind is BuiltinFunctionType and ismodule(function.__self__)):
        _lasting[id(function)] = function, watched
    return watched


def _watched(function: Any) -> Any:
    package, name, owner = _origin(function)
    if package == "numpy" and name not in _LAYOUT_NAMES:
        return partial(_call_numpy, function, name, owner)
    if package in _USING_PACKAGES:
        return partial(_call_user, function)
    if package in _COMPILED_PACKAGES:
        return partial(_call_compiled, function)
    return _map if function is map else function


def _unless_a_check(function: Any) -> Any:
    is_check = type(function) is FunctionType and function.__name__.startswith("assert_")
    return (lambda *_, **__: None) if is_check or function is sys.exit else function


def _call_numpy(function: Any, name: str, owner: Any, /, *arguments: Any, **options: Any) -> Any:
    inputs = (owner, *arguments, *(value for key, value in options.items() if key != "out"))
    if name in _USING_NAMES or name.startswith("assert_"):
        _used(inputs)
    elif pattern := max(map(_pattern_of_argument, inputs)):
        return derived.call(function, arguments, options, pattern, _use)
    return function(*arguments, **options)


def _call_user(function: Any, /, *arguments: Any, **options: Any) -> Any:
    for value in (*arguments, *options.values()) if options else arguments:
        if type(value) not in _NUMBERS or value in _BY_VALUE:
            _used(value, 1)
    return function(*arguments, **options)


def _call_compiled(function: Any, /, *arguments: Any, **options: Any) -> Any:
    result = function(*arguments, **options)
    if isinstance(result, float | np.floating) and poison.is_wild(np.asarray(result)):
        _used(arguments)
    return result


def _map(function: Any, /, *iterables: Any, **options: Any) -> Any:
    return map(callee(function), *iterables, **options)


def _origin(function: Any) -> tuple[str, str, Any]:
    """Its package, its name, and the array whose method it is. Built-in users count as `math`."""
    kind = type(function)
    if kind in (BuiltinFunctionType, type) and function in _USERS:
        return "math", "", None
    if kind is BuiltinFunctionType:
        owner = function.__self__
        if isinstance(owner, np.ndarray | np.ufunc):
            return "numpy", function.__name__, owner
        if type(owner) is str and function.__name__ == "format":
            return "math", "", None
        if function.__name__ in ("writerow", "writerows"):
            return "csv", "", None
    elif kind.__name__ == "CPUDispatcher":
        return "numba", "", None
    elif kind in _DISPATCHERS:
        return "numpy", function.__name__, None
    elif kind not in (FunctionType, MethodType):
        return "", "", None
    module = str(function.__module__)
    is_left_alone = module.startswith(("numpy.random", "numpy.ma", "numba"))
    package = "" if is_left_alone else module.partition(".")[0]
    return package, getattr(function, "__name__", ""), None


def _pattern_of_argument(value: Any) -> int:
    if type(value) in _NUMBERS:
        return _BY_VALUE.get(value, 0)
    if type(value) in (list, tuple) and value and isinstance(value[0], np.ndarray):
        return max(_look(item) for item in value if isinstance(item, np.ndarray))
    return _look(value) if isinstance(value, np.ndarray) else 0


def _look(array: NDArray[Any]) -> int:
    global _looks_left
    if not _listener or _looks_left <= 0:
        return 0
    _looks_left -= 8 + array.size // _CELLS_A_LOOK
    _listener.read(array)
    return derived.pattern_in(np.asarray(array))


def _use(pattern: int, *, may_be_chance: bool = False) -> None:
    if _listener:
        _listener.used(pattern, may_be_chance=may_be_chance)


_HOOKS = {
    hook.__name__.lstrip("_"): hook for hook in (operand, used, tested, copied, indexed, callee)
}
