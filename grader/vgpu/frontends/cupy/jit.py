"""cupyx.jit: kernels written in Python, and what they may call."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from grader.vgpu.errors import Unsupported
from grader.vgpu.frontends.cupy import compiler, generated, jit_types, raw
from grader.vgpu.frontends.cupy.array import SCALARS, ndarray
from grader.vgpu.frontends.cupy.generated import c_type
from grader.vgpu.frontends.cupy.jit_types import INT, UINT, Array, Mistake, Number, cast, number
from grader.vgpu.frontends.cupy.pointers import as_integer
from grader.vgpu.frontends.cupy.session import Refusal, entry
from grader.vgpu.frontends.cupy.translation import Function, Intrinsic

_VOID = np.dtype("V1")


class _Kernel:
    def __init__(self, function: Any) -> None:
        self._function = function
        self.__name__, self.__doc__ = function.__name__, function.__doc__

    def __getitem__(self, sizes: Any) -> Callable[..., None]:
        grid, block = (size if isinstance(size, tuple) else (size,) for size in sizes)
        return lambda *arguments, **options: self(grid, block, arguments, **options)

    @entry
    def __call__(
        self, grid: Any, block: Any, args: Any, shared_mem: Any = 0, stream: Any = None
    ) -> None:
        call, values = generated.Call({}), list[Number | Array]()
        names = list(inspect.signature(self._function).parameters)
        for index, value in enumerate(args):
            name = f"_a{index}"
            if isinstance(value, ndarray):
                kind = call.array(name, value, names[index] if index < len(names) else name)
                values.append(Array(name, value.dtype, value.ndim, kind))
            elif isinstance(value, SCALARS):
                call.scalar(name, value, jit_types.type_of(value), qualifier="")
                values.append(Number(name, jit_types.type_of(value)))
            else:
                raise Refusal(TypeError(f"{type(value)} is not supported for RawKernel"))

        def write() -> str:
            function = Function(self._function, [])
            body = function.body(values)
            if function.result is not None:
                raise Refusal(ValueError("A kernel cannot return a value. Write it into an array."))
            start = f'{compiler.OURS}extern "C" __global__ void _kernel{call.head}'
            return f"{compiler.header('jit.cuh')}{''.join(function.helpers)}{start}{body}\n}}"

        sizes = raw.sizes(grid, "grid"), raw.sizes(block, "block")
        program = call.compiled(self, write, (), "_kernel", self.__name__)
        call.launch(program, *sizes, stream, as_integer(shared_mem))


def _device_function(python: Any) -> Intrinsic:
    def write(caller: Function, *arguments: Any) -> Number:
        values = [value if isinstance(value, Array) else number(value) for value in arguments]
        kinds = [
            value.c_type if isinstance(value, Array) else c_type(value.dtype) for value in values
        ]
        if not all(kinds):
            raise Unsupported("part of an array as an argument, in cupyx.jit")
        function = Function(python, caller.helpers)
        body = function.body([replace(value, code=f"_a{n}") for n, value in enumerate(values)])
        name = f"_f{len(caller.helpers)}"
        result = "void" if function.result is None else c_type(function.result)
        parameters = ", ".join(f"{kind} _a{index}" for index, kind in enumerate(kinds))
        caller.helpers.append(f"{compiler.OURS}{result} {name}({parameters}) {{\n{body}\n}}")
        code = f"{name}({', '.join(value.code for value in values)})"
        return Number(code, _VOID if function.result is None else function.result)

    return Intrinsic(write)


@entry
def rawkernel(*, mode: str = "cuda", device: bool = False) -> Callable[[Any], Any]:
    if mode != "cuda":
        raise Unsupported(f"cupyx.jit with the mode {mode!r}")
    return _device_function if device else _Kernel


@dataclass(frozen=True)
class _Dim3:
    x: Number
    y: Number
    z: Number


def _register(name: str) -> _Dim3:
    return _Dim3(*(Number(f"{name}.{axis}", UINT) for axis in "xyz"))


def _along_axes(pattern: str) -> Intrinsic:
    def write(_: Function, ndim: Any) -> Any:
        if ndim not in (1, 2, 3):
            raise Mistake(ValueError("Only ndim=1,2,3 are supported"))
        values = tuple(Number(f"({pattern.format(axis)})", UINT) for axis in "xyz"[:ndim])
        return values[0] if ndim == 1 else values

    return Intrinsic(write)


def _shared_memory(function: Function, dtype: Any, size: Any, alignment: Any = None) -> Array:
    if not (size is None or isinstance(size, int)) or not jit_types.is_constant(dtype):
        raise Mistake(TypeError("Shared memory takes a constant type, and one constant size."))
    cell = c_type(np.dtype(dtype))
    if size is None:
        name = function.declare("extern __shared__ __align__(16) char", "[]")
    else:
        name = function.declare(f"__shared__ {cell}", f"[{size}]")
    return Array(f"(({cell}*){name})", np.dtype(dtype), 1, f"{cell}*")


def _atomic(name: str) -> Intrinsic:
    def write(_: Function, array: Any, index: Any, *values: Any) -> Number:
        cell = jit_types.subscript(array, index) if isinstance(array, Array) else None
        if not isinstance(cell, Number):
            raise Mistake(TypeError("An atomic operation takes an array, and the index of a cell."))
        operands = "".join(f", {cast(value, cell.dtype).code}" for value in values)
        return Number(f"atomic{name}(&{cell.code}{operands})", cell.dtype)

    return Intrinsic(write)


def _shuffle(name: str) -> Intrinsic:
    def write(_: Function, mask: Any, var: Any, lane: Any, *, width: Any = 32) -> Number:
        operands = (cast(mask, UINT, "unsafe"), number(var), number(lane), number(width))
        return Number(f"__{name}({', '.join(item.code for item in operands)})", operands[1].dtype)

    return Intrinsic(write)


def _syncwarp(_: Function, *, mask: Any = 2**32 - 1) -> Number:
    return Number(f"__syncwarp({cast(mask, UINT, 'unsafe').code})", _VOID)


_LANE = "((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % 32"

NAMES: dict[str, Any] = {
    "rawkernel": rawkernel,
    "range": range,
    "warpsize": Number("warpSize", INT),
    "grid": _along_axes("blockIdx.{0} * blockDim.{0} + threadIdx.{0}"),
    "gridsize": _along_axes("blockDim.{0} * gridDim.{0}"),
    "laneid": Intrinsic(lambda _: Number(_LANE, UINT)),
    "syncthreads": Intrinsic(lambda _: Number("__syncthreads()", _VOID)),
    "syncwarp": Intrinsic(_syncwarp),
    "shared_memory": Intrinsic(_shared_memory),
    **{name: _register(name) for name in ("threadIdx", "blockIdx", "blockDim", "gridDim")},
    **{f"shfl{way}_sync": _shuffle(f"shfl{way}_sync") for way in ("", "_up", "_down", "_xor")},
    **{
        f"atomic_{name.lower()}": _atomic(name)
        for name in ("Add", "Sub", "Exch", "Min", "Max", "Inc", "Dec", "CAS", "And", "Or", "Xor")
    },
}
