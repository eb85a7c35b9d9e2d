"""The functions of pycuda.gpuarray. Some of their names hide Python's own."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.vgpu.frontends.cupy.session import Refusal, checking_input, entry
from grader.vgpu.frontends.pycuda import arithmetic
from grader.vgpu.frontends.pycuda.arithmetic import common_dtype, fill, reduced, run
from grader.vgpu.frontends.pycuda.array import GPUArray, copy_cells, on_device
from grader.vgpu.frontends.pycuda.memory import mem_alloc

_VECTOR_PARTS = {
    "char": "i1",
    "short": "i2",
    "int": "i4",
    "long": "i8",
    "longlong": "i8",
    "uchar": "u1",
    "ushort": "u2",
    "uint": "u4",
    "ulong": "u8",
    "ulonglong": "u8",
    "float": "f4",
    "double": "f8",
}
VECTORS = {
    f"{name}{count}": np.dtype([(field, part) for field in "xyzw"[:count]])
    for name, part in _VECTOR_PARTS.items()
    for count in range(1, 3 if name.endswith(("longlong", "double")) else 5)
}


def _maker(dtype: np.dtype[Any]) -> Any:
    fields = dtype.names or ()
    return staticmethod(
        lambda *parts, **named: np.array((*parts, *map(named.get, fields[len(parts) :])), dtype)
    )


vec = type("vec", (), VECTORS | {f"make_{name}": _maker(kind) for name, kind in VECTORS.items()})
empty = GPUArray


@entry
def zeros(shape: Any, dtype: Any = float, allocator: Any = mem_alloc, order: Any = "C") -> GPUArray:
    return fill(GPUArray(shape, dtype, allocator, order=order), 0)


@entry
def ones(shape: Any, dtype: Any = float, allocator: Any = mem_alloc, order: Any = "C") -> GPUArray:
    return fill(GPUArray(shape, dtype, allocator, order=order), 1)


@entry
def empty_like(other_ary: Any, dtype: Any = None, order: Any = "K") -> GPUArray:
    like = on_device(other_ary)
    if order in ("K", "A"):
        order = "F" if like.flags.f_contiguous and not like.flags.c_contiguous else "C"
    return GPUArray(like.shape, like.dtype if dtype is None else dtype, like.allocator, order=order)


@entry
def zeros_like(other_ary: Any, dtype: Any = None, order: Any = "K") -> GPUArray:
    return fill(empty_like(other_ary, dtype, order), 0)


@entry
def ones_like(other_ary: Any, dtype: Any = None, order: Any = "K") -> GPUArray:
    return fill(empty_like(other_ary, dtype, order), 1)


@entry
def arange(*args: Any, dtype: Any = None, **named: Any) -> GPUArray:
    if args and isinstance(args[-1], np.dtype):
        args, dtype = args[:-1], args[-1]
    with checking_input():
        names = ("stop",) if len(args) == 1 else ("start", "stop", "step")[: len(args)]
        given = {"start": 0, "stop": None, "step": 1} | dict(zip(names, args, strict=True)) | named
        start, stop, step = np.array(list(given.values()), dtype)
        size = math.ceil((stop - start) / step)
    out = GPUArray(size, start.dtype)
    return run("arange", lambda: start + np.arange(size).astype(out.dtype) * step, (), out)


@entry
def sum(a: Any, dtype: Any = None, stream: Any = None, allocator: Any = None) -> GPUArray:
    return reduced("sum", lambda x: np.sum(x, dtype=dtype), (a,), dtype, stream)


@entry
def dot(a: Any, b: Any, dtype: Any = None, stream: Any = None, allocator: Any = None) -> GPUArray:
    """The sum of the products of cells, whatever the shapes: never a matrix product."""
    dtype = common_dtype(on_device(a), on_device(b)) if dtype is None else dtype

    def compute(x: Any, y: Any) -> Any:
        return np.sum(x * y.reshape(-1)[: x.size], dtype=dtype)

    return reduced("dot", compute, (a, b), dtype, stream)


@entry
def min(a: Any, stream: Any = None) -> GPUArray:
    return reduced("min", np.fmin.reduce, (a,), None, stream)


@entry
def max(a: Any, stream: Any = None) -> GPUArray:
    return reduced("max", np.fmax.reduce, (a,), None, stream)


any, all = arithmetic.any_, arithmetic.all_


def _extreme(name: str, compute: Any) -> Callable[..., GPUArray]:
    @entry
    def extreme(a: Any, b: Any, out: Any = None, stream: Any = None) -> GPUArray:
        array, other = (a, b) if isinstance(a, GPUArray) else (on_device(b), a)
        if not isinstance(other, GPUArray):
            other = arithmetic.scalar(other, array.dtype)
        return run(name, compute, (array, other), empty_like(array) if out is None else out, stream)

    return extreme


minimum, maximum = _extreme("minimum", np.fmin), _extreme("maximum", np.fmax)


def _choice(name: str, test: Any) -> Callable[..., GPUArray]:
    @entry
    def choose(
        criterion: Any, then_: Any, else_: Any, out: Any = None, stream: Any = None
    ) -> GPUArray:
        inputs = tuple(map(on_device, (criterion, then_, else_)))
        if not (criterion.shape == then_.shape == else_.shape and then_.dtype == else_.dtype):
            raise Refusal(ValueError("shapes or dtypes do not match"))
        out = empty_like(then_) if out is None else out
        return run(name, lambda c, x, y: np.where(test(c, 0), x, y), inputs, out, stream)

    return choose


if_positive, where = _choice("if_positive", np.greater), _choice("where", np.not_equal)


@entry
def concatenate(arrays: Any, axis: int = 0, allocator: Any = None) -> GPUArray:
    with checking_input():
        parts = list(map(on_device, arrays))
        shape = np.concatenate([np.empty(part.shape, "V0") for part in parts], axis).shape
    out, start = GPUArray(shape, parts[0].dtype, allocator or parts[0].allocator), 0
    for part in parts:
        rows = slice(start, start := start + part.shape[axis])
        copy_cells(out[(*[slice(None)] * (axis % part.ndim), rows)], part)
    return out


def transpose(a: Any, axes: Any = None) -> Any:
    return a.transpose(axes)


def reshape(a: Any, *shape: Any, **options: Any) -> Any:
    return a.reshape(*shape, **options)
