"""Functions that CuPy builds from its others. They may call the program, so none is an entry."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.vgpu.frontends.cupy import copying, indexing, routines, ufuncs
from grader.vgpu.frontends.cupy.array import SCALARS, ndarray, view_of
from grader.vgpu.frontends.cupy.compiler import CompileException
from grader.vgpu.frontends.cupy.operation import Operation, replaced
from grader.vgpu.frontends.cupy.session import entry


class _Fused(ndarray):
    """An argument of a fused function, which CuPy can slice only as a whole."""

    def __getitem__(self, key: Any) -> Any:
        return indexing.getitem(self, _whole(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        indexing.setitem(self, _whole(key), value)


def _whole(key: Any) -> Any:
    for part in key if isinstance(key, tuple) else [key]:
        if isinstance(part, slice) and not (part.start in (None, 0) and part.stop is None):
            raise NotImplementedError("Only x[::] and x[::-1] are supported in a fused function.")
    return key


def _fused(value: Any) -> Any:
    if isinstance(value, ndarray):
        value = view_of(value, value._view)
        value.__class__ = _Fused
    return value


def fuse(function: Any = None, *, kernel_name: str | None = None) -> Any:
    """Fusing changes only speed, so the function's operations run one by one."""
    if function is None:
        return functools.partial(fuse, kernel_name=kernel_name)

    @functools.wraps(function)
    def fused(*arguments: Any, **options: Any) -> Any:
        name = kernel_name or function.__name__
        if not name.isidentifier() and get_array_module(*arguments) is not np:
            raise CompileException(f"{name} cannot name a kernel. Give `fuse` a kernel_name.")
        answer = function(*map(_fused, arguments), **options)
        return replaced(answer, lambda x: view_of(x, x._view) if isinstance(x, _Fused) else x)

    vars(fused)["clear_cache"] = lambda: None
    return fused


def memoize(for_each_device: bool = False) -> Any:
    return functools.cache


def get_array_module(*arguments: Any) -> Any:
    return sys.modules["cupy"] if any(isinstance(item, ndarray) for item in arguments) else np


def apply_along_axis(func1d: Any, axis: int, arr: Any, *arguments: Any, **options: Any) -> Any:
    move = routines.find("cupy", "moveaxis")
    rows = move(arr, axis, -1)
    outer = rows.shape[:-1]
    results = [copying.asarray(func1d(rows[at], *arguments, **options)) for at in np.ndindex(outer)]
    joined = routines.find("cupy", "stack")(results).reshape(outer + results[0].shape)
    added = range(results[0].ndim)
    return move(joined, [len(outer) + n for n in added], [axis % arr.ndim + n for n in added])


def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    answer = routines.find("cupy", "linspace")(start, stop, num, endpoint, retstep, dtype, axis)
    return (answer[0], answer[1].item()) if retstep and not answer[1].ndim else answer


class _Grid:
    def __init__(self, numpy: Any) -> None:
        self._numpy = numpy

    @entry
    def __getitem__(self, key: Any) -> Any:
        return Operation("cupy_arange", lambda *_: self._numpy[key]).run()


class _Joiner:
    def __init__(self, numpy: Any) -> None:
        self._numpy = numpy

    @entry
    def __getitem__(self, key: Any) -> Any:
        parts = [
            part if isinstance(part, (*SCALARS, str, slice)) else copying.asarray(part)
            for part in (key if isinstance(key, tuple) else [key])
        ]
        join = Operation(
            "cupy_concatenate", lambda x, _: self._numpy[tuple(x)], parts, flow="moves"
        )
        return join.run()


def _scatter(name: str) -> Callable[..., None]:
    return lambda a, slices, value: ufuncs.named(name).at(a, slices, value)


def made_on_host(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments, **options: copying.asarray(function(*arguments, **options))


def run_on_host(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments, **options: function(*replaced(arguments, copying.get), **options)


def of_layout(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that looks at shapes, types and addresses, but never at the cells."""
    return lambda *arguments, **options: function(
        *replaced(arguments, lambda array: array._view), **options
    )


def of_device_layout(function: Callable[..., Any]) -> Callable[..., Any]:
    def checked(*arrays: Any, **options: Any) -> Any:
        if not all(isinstance(array, ndarray) for array in arrays):
            raise TypeError(f"{function.__name__} takes only cupy.ndarray")
        return of_layout(function)(*arrays, **options)

    return checked


mgrid, ogrid, r_, c_ = _Grid(np.mgrid), _Grid(np.ogrid), _Joiner(np.r_), _Joiner(np.c_)
scatter_add, scatter_max, scatter_min = map(_scatter, ("add", "maximum", "minimum"))
