"""What PyCUDA's own kernels do to GPUArrays. NumPy computes it, and it is recorded as a launch.

Like those kernels, an operation goes through memory cell by cell, and so does not broadcast.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from grader.vgpu.errors import Unsupported
from grader.vgpu.frontends.cupy.array import SCALARS, ndarray
from grader.vgpu.frontends.cupy.memory import MemoryPointer, UnownedMemory
from grader.vgpu.frontends.cupy.operation import Operation
from grader.vgpu.frontends.cupy.session import Refusal, checking_input, entry, session
from grader.vgpu.frontends.cupy.streams import ExternalStream
from grader.vgpu.frontends.pycuda.arguments import as_field
from grader.vgpu.frontends.pycuda.array import GPUArray, on_device, require_contiguous
from grader.vgpu.frontends.pycuda.errors import driver_call
from grader.vgpu.frontends.pycuda.names import look_alike
from grader.vgpu.frontends.pycuda.streams import number_of


def run(
    name: str,
    compute: Callable[..., Any],
    inputs: tuple[Any, ...],
    out: GPUArray,
    stream: Any = None,
    flow: Any = "maps",
) -> GPUArray:
    """`compute` gets the inputs, with a flat NumPy array in place of each GPUArray."""
    values = [_flat(value) if isinstance(value, GPUArray) else value for value in inputs]
    target = _flat(on_device(out))
    operation = Operation(
        name, lambda given, _: compute(*given), values, flow=flow, out=(target,), library="pycuda"
    )
    with ExternalStream(number_of(stream)):
        if out.size:
            operation.run()
    return out


def _flat(array: GPUArray) -> Any:
    require_contiguous(array)
    require_c_type(array.dtype)
    if not array.size:
        return np.empty(0, array.dtype)
    start = MemoryPointer(UnownedMemory(array.ptr, 0, array), 0)
    return ndarray((array.size,) if array.ndim else (), array.dtype, start)


def require_c_type(dtype: np.dtype[Any]) -> None:
    if dtype.kind == "V":
        raise Unsupported("arithmetic on a GPUArray of vectors or structs")
    if dtype.kind not in "biufc" or dtype == np.float16:
        raise Refusal(ValueError(f"unable to map dtype '{dtype}'"))


def common_dtype(array: GPUArray, other: Any) -> np.dtype[Any]:
    is_typed = isinstance(other, GPUArray | np.generic)
    with checking_input():
        return np.result_type(array.dtype, other.dtype if is_typed else other)


def scalar(value: Any, dtype: np.dtype[Any]) -> Any:
    """As a kernel's parameter of this type gets it. An integer takes no float."""
    require_c_type(dtype)
    return as_field(dtype.char, value)


def _is_number(value: object) -> bool:
    return isinstance(value, SCALARS)


def _result_of(array: GPUArray, other: Any) -> GPUArray:
    like = array
    if isinstance(other, GPUArray) and array.shape != other.shape:
        if array.ndim and other.ndim:
            shapes = f"{array.shape}, {other.shape}"
            raise Refusal(
                NotImplementedError(f"Broadcasting binary operator with shapes: {shapes}")
            )
        like = array if array.ndim else other
    return like._new_like_me(common_dtype(array, other))


def _divide(x: Any, y: Any) -> Any:
    """As C does."""
    is_whole = np.result_type(x, y).kind in "biu"
    return (x - np.fmod(x, y)) // y if is_whole else x / y


def _power(x: Any, y: Any) -> Any:
    return np.float_power(x, y) if np.result_type(x, y).kind in "biu" else x**y


def _operator(name: str, compute: Any, form: str = "") -> Callable[..., Any]:
    """`form` is "r" for the reflected operator, and "i" for the one in place."""

    @entry
    def operator(array: GPUArray, other: Any) -> Any:
        if isinstance(other, np.ndarray) and other.ndim == 0 and form:
            other = other[()]
        if not (isinstance(other, GPUArray) or _is_number(other)):
            return NotImplemented
        out, function = array if form == "i" else _result_of(array, other), compute
        if isinstance(other, GPUArray):
            if other.ndim and other.shape != out.shape:
                raise Refusal(AssertionError(f"the shapes {out.shape} and {other.shape} differ"))
        elif compute is _divide and form != "r":  # PyCUDA multiplies by the reciprocal
            with checking_input():
                function, other = np.multiply, 1 if other == 1 else 1 / other
            other = scalar(other, out.dtype)
        else:
            other = scalar(other, out.dtype)
        return run(name, function, (other, array) if form == "r" else (array, other), out)

    return operator


def _comparison(compute: Any) -> Callable[..., GPUArray]:
    """Its answer is ones and zeros of the array's own type."""

    @entry
    def compare(array: GPUArray, other: Any) -> GPUArray:
        if not (isinstance(other, GPUArray) or _is_number(other)):
            raise Refusal(AssertionError("a GPUArray compares only with another, or a number"))
        out = _result_of(array, other if isinstance(other, GPUArray) else array)
        return run("compare", compute, (array, other), out)

    return compare


@entry
def fill(array: GPUArray, value: Any, stream: Any = None) -> GPUArray:
    """Recorded as a memset, which may stand in any interval: it belongs to the allocation."""
    require_contiguous(array)
    if array.dtype.kind != "V":
        value = scalar(value, array.dtype)
    if array.size:
        with driver_call("cuLaunchKernel"), checking_input():
            cell = np.array(value, array.dtype).reshape(1).view(np.uint8)
            target = session.gpu.memory.span(array.ptr, array.nbytes)
            session.gpu.transfers.fill(target, cell, number_of(stream))
    return array


@entry
def astype(array: GPUArray, dtype: Any, stream: Any = None) -> GPUArray:
    with checking_input():
        dtype = np.dtype(dtype)
    return run("copy", lambda x: x, (array,), array._new_like_me(dtype), stream, "moves")


@entry
def reverse(array: GPUArray, stream: Any = None) -> GPUArray:
    return run("reverse", np.flip, (array,), array._new_like_me(), stream, "moves")


@entry
def mul_add(
    array: GPUArray,
    selffac: Any,
    other: Any,
    otherfac: Any,
    add_timer: None = None,
    stream: Any = None,
    out: Any = None,
) -> GPUArray:
    out = _result_of(array, on_device(other)) if out is None else on_device(out)
    inputs = (scalar(selffac, out.dtype), array, scalar(otherfac, out.dtype), other)
    return run("axpbyz", lambda a, x, b, y: a * x + b * y, inputs, out, stream)


def _unary(name: str, compute: Any, *, is_real: bool = False) -> Callable[..., GPUArray]:
    @entry
    def unary(array: GPUArray) -> GPUArray:
        dtype = np.empty(0, array.dtype).real.dtype if is_real else array.dtype
        return run(name, compute, (array,), array._new_like_me(dtype))

    return unary


def _reduction(name: str, compute: Any) -> Callable[..., GPUArray]:
    @entry
    def reduce(a: Any, stream: Any = None, allocator: Any = None) -> GPUArray:
        return reduced(name, compute, (a,), bool, stream)

    return reduce


def reduced(name: str, compute: Any, inputs: tuple[Any, ...], dtype: Any, stream: Any) -> GPUArray:
    arrays = tuple(map(on_device, inputs))
    out = GPUArray((), arrays[0].dtype if dtype is None else dtype, arrays[0].allocator)
    return run(name, compute, arrays, out, stream, "mixes")


any_, all_ = _reduction("any", np.any), _reduction("all", np.all)


def add_methods() -> None:
    real, conjugate = _unary("real", np.real, is_real=True), _unary("conj", np.conj)
    methods: dict[str, Any] = {
        **{method.__name__: method for method in (fill, astype, reverse, mul_add)},
        "any": any_,
        "all": all_,
        "__pos__": lambda array: array,
        "__neg__": _unary("negative", np.negative),
        "__abs__": _unary("abs", np.abs, is_real=True),
        "real": property(lambda array: real(array) if array.dtype.kind == "c" else array),
        "imag": property(_unary("imag", np.imag, is_real=True)),
        **dict.fromkeys(("conj", "conjugate"), conjugate),
    }
    operators = {"add": np.add, "sub": np.subtract, "mul": np.multiply}
    for name, compute in (operators | {"truediv": _divide, "pow": _power}).items():
        title = compute.__name__.lstrip("_")
        methods |= {f"__{f}{name}__": _operator(title, compute, f) for f in ("", "r", "i")}
    orders = {"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal}
    for name, compare in (orders | {"eq": np.equal, "ne": np.not_equal}).items():
        methods[f"__{name}__"] = _comparison(compare)
    for name, method in methods.items():
        setattr(GPUArray, name, method)
    look_alike(GPUArray)
