"""The device array's operators and methods, most of which are functions by another name."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from grader.vgpu.frontends.cupy import api, copying, indexing, routines, ufuncs
from grader.vgpu.frontends.cupy.array import SCALARS, checked_dtype, ndarray, view_of
from grader.vgpu.frontends.cupy.operation import require_set
from grader.vgpu.frontends.cupy.session import checking_input, entry

_ARITHMETIC = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "divmod": "divmod",
    "pow": "power",
    "lshift": "left_shift",
    "rshift": "right_shift",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
}
_COMPARISONS = {"lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal"}
_UNARY = {"__neg__": "negative", "__pos__": "positive", "__abs__": "abs", "__invert__": "invert"}
_ROUTINES = """all any argmax argmin argpartition argsort choose cumprod cumsum diagonal dot max
mean min nonzero prod ptp put ravel repeat round searchsorted squeeze std sum swapaxes take trace
var"""
_ON_HOST = "__int__ __float__ __complex__ __str__ __repr__ __format__ item tolist tobytes tofile"


def add_methods() -> None:
    methods: dict[str, Any] = {}
    for symbol, name in _ARITHMETIC.items():
        methods |= _operators(symbol, ufuncs.named(name))
    methods |= {f"__{symbol}__": _method(ufuncs.named(x)) for symbol, x in _COMPARISONS.items()}
    methods |= {symbol: _method(ufuncs.named(name)) for symbol, name in _UNARY.items()}
    methods |= {name: _method(_routine(name)) for name in _ROUTINES.split()}
    methods |= {name: _on_host(name) for name in _ON_HOST.split()}
    methods |= {name: value for name, value in vars(_Methods).items() if _is_method(name, value)}
    for name, method in methods.items():
        setattr(ndarray, name, method)


def _is_method(name: str, value: object) -> bool:
    return callable(value) or isinstance(value, property) or name == "__hash__"


def _routine(name: str) -> Callable[..., Any]:
    return lambda *arguments, **options: routines.find("cupy", name)(*arguments, **options)


def _method(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *arguments, **options: function(self, *arguments, **options)


def _operators(symbol: str, function: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    return {
        f"__{symbol}__": lambda self, other: function(self, other),
        f"__r{symbol}__": lambda self, other: function(other, self),
        f"__i{symbol}__": lambda self, other: function(self, other, self),
    }


def _on_host(name: str) -> Callable[..., Any]:
    return lambda self, *arguments: getattr(copying.get(self), name)(*arguments)


def _equality(name: str) -> Callable[..., Any]:
    def compare(self: ndarray, other: Any) -> Any:
        if other is None:
            return copying.full(self.shape, name == "not_equal")
        if isinstance(other, (*SCALARS, ndarray, np.ndarray, list, tuple)):
            return ufuncs.named(name)(self, other)
        return NotImplemented

    return compare


def _part(name: str) -> property:
    def set_part(self: ndarray, value: Any) -> None:
        if name == "imag" and self.dtype.kind != "c":
            raise TypeError("cupy.ndarray does not have imaginary part to set")
        indexing.setitem(_routine(name)(self), ..., value)

    return property(_routine(name), set_part)


def _packed(extents: tuple[Any, ...]) -> Any:
    """Both `reshape(2, 3)` and `reshape((2, 3))`."""
    return extents[0] if len(extents) == 1 else extents


class _Methods:
    __hash__: Any = None
    __eq__, __ne__ = _equality("equal"), _equality("not_equal")
    __getitem__, __setitem__ = indexing.getitem, indexing.setitem
    __matmul__ = _routine("matmul")
    astype, fill, get, set = copying.astype, copying.fill, copying.get, copying.set_
    real, imag = _part("real"), _part("imag")
    T, mT = property(_routine("transpose")), property(_routine("matrix_transpose"))
    flat = property(indexing.flatiter)

    def __rmatmul__(self: Any, other: Any) -> Any:
        return _routine("matmul")(other, self)

    @entry
    def __bool__(self: Any) -> bool:
        if self.size == 1:
            require_set(self, "condition")
        with checking_input():
            return bool(self.size) and bool(copying.get(self))

    def __reduce__(self: Any) -> Any:
        return copying.array, (copying.get(self),)

    def __copy__(self: Any, memo: object = None) -> Any:
        return self.copy()

    __deepcopy__ = __copy__

    @entry
    def copy(self: Any, order: Any = "C") -> Any:
        return copying.converted(self, None, order)

    @entry
    def view(self: Any, dtype: Any = None, type: Any = None) -> Any:
        if type is not None:
            api.unsupported("the option type of cupy.ndarray.view")
        dtype = self.dtype if dtype is None else checked_dtype(dtype)
        with checking_input():
            return view_of(self, self._view.view(dtype))

    def reshape(self: Any, *shape: Any, order: Any = "C", copy: Any = None) -> Any:
        return _routine("reshape")(self, _packed(shape), order, copy=copy)

    def transpose(self: Any, *axes: Any) -> Any:
        return _routine("transpose")(self, _packed(axes) if axes else None)

    def flatten(self: Any, order: Any = "C") -> Any:
        return self.copy(order).ravel(order)

    def clip(self: Any, min: Any = None, max: Any = None, out: Any = None) -> Any:
        return _routine("clip")(self, min, max, out)

    def compress(self: Any, condition: Any, axis: Any = None, out: Any = None) -> Any:
        return _routine("compress")(condition, self, axis, out)

    def conj(self: Any) -> Any:
        return ufuncs.named("conj")(self) if self.dtype.kind == "c" else self

    conjugate = conj

    def sort(self: Any, axis: Any = -1, kind: Any = None) -> None:
        self[...] = _routine("sort")(self, axis, kind)

    def partition(self: Any, kth: Any, axis: Any = -1) -> None:
        self[...] = _routine("partition")(self, kth, axis)

    def __array_ufunc__(self: Any, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        function = getattr(import_module("cupy"), ufunc.__name__, None)
        if function is None:
            return NotImplemented
        if len(options.get("out", ())) == 1:
            options["out"] = options["out"][0]
        if ufunc.__name__ in (*_COMPARISONS.values(), "equal", "not_equal"):
            # NumPy's scalars make arrays of themselves before they compare.
            inputs = tuple(x[()] if isinstance(x, np.ndarray) else x for x in inputs)
        return getattr(function, method)(*inputs, **options)

    def __array_function__(self: Any, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        module = func.__module__.replace("numpy", "cupy")
        if func.__name__ not in api.NAMES.get(module, ()):
            return NotImplemented
        return getattr(import_module(module), func.__name__)(*args, **kwargs)
