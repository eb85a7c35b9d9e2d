"""Elementwise functions, each computed by NumPy's of the same name."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from grader.vgpu.frontends.cupy import copying, indexing, routines
from grader.vgpu.frontends.cupy.api import LookAlike
from grader.vgpu.frontends.cupy.array import SCALARS, checked_dtype, ndarray, operand, view_of
from grader.vgpu.frontends.cupy.operation import Operation
from grader.vgpu.frontends.cupy.session import Refusal, entry, unsupported_type

_REDUCTIONS = {
    "reduce": {"add": "sum", "multiply": "prod"},
    "accumulate": {"add": "cumsum", "multiply": "cumprod"},
}
_SCATTERS = "add subtract maximum minimum bitwise_and bitwise_or bitwise_xor"


def _power(base: Any, exponent: Any, **options: Any) -> Any:
    """A negative whole power of a whole number is no error in CuPy."""
    if np.result_type(base, exponent).kind == "i" and np.any(exponent < 0):
        return np.where(exponent < 0, base == 1, np.power(base, abs(exponent), **options))
    return np.power(base, exponent, **options)


def _as_number(x: Any) -> Any:
    return np.asarray(x, np.int8) if np.result_type(x) == np.bool_ else x


def _by_type(function: Callable[[Any], Any]) -> Callable[..., Any]:
    """A function of one floating-point number that is no ufunc in NumPy."""
    return lambda x, dtype=None, casting=None: function(np.asarray(x, dtype or np.sqrt(x).dtype))


def _rounding(function: np.ufunc) -> Callable[..., Any]:
    """Whole numbers keep their type, which they do not in NumPy 2.0."""

    def rounded(x: Any, **options: Any) -> Any:
        is_whole = not options and np.result_type(x).kind in "biu"
        return np.array(x)[()] if is_whole else function(x, **options)

    return rounded


_OWN: dict[str, Callable[..., Any]] = {
    "power": _power,
    "sign": lambda x, **options: np.sign(_as_number(x), **options),
    "rsqrt": _by_type(lambda x: 1 / np.sqrt(x)),
    "sinc": _by_type(np.sinc),
    "i0": _by_type(np.i0),
    "fix": _rounding(np.trunc),
    **{name: _rounding(getattr(np, name)) for name in ("floor", "ceil", "trunc")},
}


class ufunc(LookAlike):
    _real = "cupy.ufunc"

    def __init__(self, name: str) -> None:
        self._numpy = getattr(np, name, None)
        self._plain_name = name
        self.name = self.__name__ = f"cupy_{name}"
        self.nin: int = getattr(self._numpy, "nin", 1)
        self.nout: int = getattr(self._numpy, "nout", 1)
        self.nargs = self.nin + self.nout

    def __repr__(self) -> str:
        return f"<ufunc {self.name!r}>"

    @entry
    def __call__(
        self,
        *arguments: Any,
        out: Any = None,
        dtype: Any = None,
        casting: Any = "same_kind",
        **others: Any,
    ) -> Any:
        if others:
            raise Refusal(TypeError(f"Wrong arguments: {self.name} takes no {', '.join(others)}"))
        if not self.nin <= len(arguments) <= self.nargs:
            message = f"Wrong number of arguments for {self.name!r}: it takes {self.nin} inputs"
            raise Refusal(TypeError(message))
        inputs = [operand(argument) for argument in arguments[: self.nin]]
        given = arguments[self.nin :] or (out if isinstance(out, tuple) else (out,))
        targets = [_target(item) for item in (*given, *[None] * (self.nout - len(given)))]
        options = {} if dtype is None else {"dtype": checked_dtype(dtype), "casting": casting}
        function: Any = _OWN.get(self._plain_name, self._numpy)

        def compute(values: list[Any], _: object) -> Any:
            answer = _without_private_errors(function, *values, **options)
            for result, target in zip(answer if self.nout > 1 else [answer], targets, strict=True):
                if target is not None and not np.can_cast(result.dtype, target.dtype, casting):
                    raise TypeError(
                        f"Cannot cast output operand from {result.dtype!r} to {target.dtype!r} "
                        f"according to the rule {casting!r}"
                    )
            return answer

        return Operation(self.name, compute, inputs, flow="maps", out=tuple(targets)).run()

    @entry
    def outer(self, A: Any, B: Any, **options: Any) -> Any:
        first, second = copying.asarray(A), copying.asarray(B)
        return self(view_of(first, first._view[(..., *[None] * second.ndim)]), second, **options)

    @entry
    def at(self, a: Any, indices: Any, b: Any = None) -> None:
        self._require("at", _SCATTERS.split())
        if not isinstance(a, ndarray):
            raise unsupported_type(a)
        indexing.at(getattr(np, self._plain_name), a, indices, b)

    @entry
    def reduce(
        self, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None, keepdims: bool = False
    ) -> Any:
        return self._reduction("reduce")(array, axis, dtype, out, keepdims)

    @entry
    def accumulate(self, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> Any:
        return self._reduction("accumulate")(array, axis, dtype, out)

    def _reduction(self, method: str) -> Callable[..., Any]:
        self._require(method, _REDUCTIONS[method])
        return routines.find("cupy", _REDUCTIONS[method][self._plain_name])

    def _require(self, method: str, names: Any) -> None:
        if self._plain_name not in names:
            raise Refusal(NotImplementedError(f"`{self.name}.{method}` is not supported yet"))


def named(name: str) -> ufunc:
    """One object for all the names that NumPy has for a function."""
    return _made(name if name in _OWN else getattr(np, name).__name__)


_made = cache(ufunc)


def _target(out: Any) -> ndarray | None:
    if isinstance(out, SCALARS):
        raise Refusal(TypeError("Output arguments type must be cupy.ndarray"))
    target: ndarray | None = None if out is None else operand(out)
    return target


def _without_private_errors(function: Callable[..., Any], *values: Any, **options: Any) -> Any:
    try:
        return function(*values, **options)
    except TypeError as error:  # NumPy's subclasses would show under their own names
        raise TypeError(str(error)) from None
