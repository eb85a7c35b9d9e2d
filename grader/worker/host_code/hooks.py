"""What rewritten code calls. Each hook returns what the code would have had without it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from grader.model import poison
from grader.worker.host_code import derived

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
_USING_PACKAGES = {"math", "statistics", "logging", "pprint", "matplotlib", "PIL", "imageio", "cv2"}
_USING_NAMES = {"allclose", "isclose", "array_equal", "array_equiv", "all", "any", "count_nonzero"}
_USING_NAMES |= {"save", "savez", "savez_compressed", "savetxt", "tofile", "dump", "array2string"}
# These look only at an array's layout, or at few of its cells.
_LAYOUT = """empty_like zeros_like ones_like full_like shape size ndim reshape ravel view asarray
asanyarray ascontiguousarray asfortranarray transpose squeeze swapaxes moveaxis expand_dims split
array_split broadcast_to atleast_1d atleast_2d frombuffer as_strided require resize setflags fill
item take put searchsorted may_share_memory shares_memory result_type can_cast iscomplexobj"""
_LAYOUT_NAMES = set(_LAYOUT.split())


class Listener(Protocol):
    def used(self, pattern: int, *, may_be_chance: bool = False) -> None: ...

    def read(self, array: NDArray[Any]) -> None:
        """The host reads these cells, which may be managed memory."""


_listener: Listener | None = None
_is_looking = True
is_checking = True  # if not, a program's own `assert`, `raise` and exit are passed over


def connect(listener: Listener) -> None:
    global _listener
    _listener = listener


def is_connected() -> bool:
    return _listener is not None


@contextmanager
def not_looking() -> Iterator[None]:
    global _is_looking
    _is_looking = False
    try:
        yield
    finally:
        _is_looking = True


def operand(value: Any) -> Any:
    """Of arithmetic."""
    if type(value) in _NUMBERS:
        if value in _BY_VALUE:
            _use(_BY_VALUE[value])
    elif isinstance(value, np.ndarray) and (pattern := _look(value)):
        if pattern == poison.PENDING:
            _use(pattern)
        elif not isinstance(value, np.matrix | np.ma.MaskedArray):
            return derived.Operand.of(value, pattern, _use)
    return value


def used(value: Any, depth: int = 0) -> Any:
    """Compared, printed or the like."""
    kind = type(value)
    if kind in _NUMBERS:
        if value in _BY_VALUE:
            _use(_BY_VALUE[value])
    elif isinstance(value, np.ndarray):
        if pattern := _look(value):
            is_lone = value.size > _MANY_CELLS and poison.holds(value, pattern).sum() == 1
            _use(pattern, may_be_chance=bool(is_lone) and value.dtype.kind != "f")
    elif kind in (list, tuple, dict) and depth < _MAX_DEPTH:
        items = value if kind is not dict else [*value.values()]
        for item in items if len(items) < _MAX_ITEMS else items[:_MAX_ITEMS] + items[-_MAX_ITEMS:]:
            used(item, depth + 1)
    return value


def tested(value: Any) -> Any:
    """A list is true whatever it holds."""
    return used(value, _MAX_DEPTH)


def copied(value: Any) -> Any:
    if _listener and isinstance(value, np.ndarray):
        _listener.read(value)
    return value


def bind(function: Any, /, *arguments: Any, **options: Any) -> Callable[[], Any]:
    """The call, ready to be made."""
    if not callable(function):
        return lambda: function()  # Python's own error
    package, name, owner = _origin(function)
    if not is_checking and (function is sys.exit or name.startswith("assert_")):
        return lambda: None
    if package == "numpy" and name not in _LAYOUT_NAMES:
        inputs = (owner, *arguments, *(v for key, v in options.items() if key != "out"))
        if name in _USING_NAMES or name.startswith("assert_"):
            used(inputs)
        elif pattern := max(map(_pattern_of_argument, inputs)):
            return partial(derived.call, function, arguments, options, pattern, _use)
    elif package in _USING_PACKAGES:
        used((*arguments, *options.values()))
    return partial(function, *arguments, **options)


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
    elif kind in _DISPATCHERS:
        return "numpy", function.__name__, None
    elif kind not in (FunctionType, MethodType):
        return "", "", None
    module = str(function.__module__)
    package = "" if module.startswith(("numpy.random", "numpy.ma")) else module.partition(".")[0]
    return package, getattr(function, "__name__", ""), None


def _pattern_of_argument(value: Any) -> int:
    if type(value) in _NUMBERS:
        return _BY_VALUE.get(value, 0)
    if type(value) in (list, tuple) and value and isinstance(value[0], np.ndarray):
        return max(_look(item) for item in value if isinstance(item, np.ndarray))
    return _look(value) if isinstance(value, np.ndarray) else 0


def _look(array: NDArray[Any]) -> int:
    if not (_listener and _is_looking):
        return 0
    _listener.read(array)
    return derived.pattern_in(np.asarray(array))


def _use(pattern: int, *, may_be_chance: bool = False) -> None:
    if _listener and _is_looking:
        _listener.used(pattern, may_be_chance=may_be_chance)
