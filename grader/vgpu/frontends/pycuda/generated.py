"""ElementwiseKernel and ReductionKernel: the student's text inside a kernel that we write."""

import re
import struct
from typing import Any, NamedTuple

import numpy as np

from grader.model.codes import Code
from grader.vgpu.frontends.cupy.api import unsupported
from grader.vgpu.frontends.cupy.compiler import students
from grader.vgpu.frontends.cupy.session import Refusal, checking_input, entry
from grader.vgpu.frontends.pycuda import tools
from grader.vgpu.frontends.pycuda.arguments import as_field, pointing_at
from grader.vgpu.frontends.pycuda.array import GPUArray, on_device, splay
from grader.vgpu.frontends.pycuda.errors import expect, refusal
from grader.vgpu.frontends.pycuda.function import Function
from grader.vgpu.frontends.pycuda.modules import Module, flags_for
from grader.vgpu.frontends.pycuda.names import look_alike

_THREADS = 128
_CELLS_EACH = 8
_QUALIFIERS = re.compile(r"\b(const|volatile|restrict|__restrict__)\b")
_DECLARATION = re.compile(r"\s*(.*?)\s*(\**)\s*\b(\w+)\s*(\[[\d ]*\])?\s*", re.DOTALL)


class _Declared(NamedTuple):
    text: str
    dtype: np.dtype[Any]
    is_array: bool


def _declarations(arguments: Any) -> list[_Declared]:
    declared = []
    for text in expect(str, arguments, "arguments").split(","):
        if not (parts := _DECLARATION.fullmatch(_QUALIFIERS.sub("", text))):
            raise Refusal(ValueError(f"couldn't parse C declarator '{text}'"))
        kind, is_array = " ".join(parts[1].split()), bool(parts[2] or parts[4])
        declared.append(
            _Declared(f"{kind}{'*' * is_array} {parts[3]}", tools.dtype_of(kind), is_array)
        )
    if not any(parameter.is_array for parameter in declared):
        raise Refusal(AssertionError("the kernel needs at least one vector argument"))
    return declared


def _bound(declared: list[_Declared], given: tuple[Any, ...]) -> tuple[list[Any], GPUArray]:
    """The kernel's arguments, and the first array, whose size the loop takes."""
    if len(given) != len(declared):
        error = struct.error(f"the kernel takes {len(declared)} arguments, and got {len(given)}")
        raise refusal(error, "Outputs are arguments too.", Code.ARGUMENT_MISMATCH)
    values, arrays = [], []
    for (_, dtype, is_array), value in zip(declared, given, strict=True):
        if not is_array:
            values.append(as_field(f"{dtype.itemsize}s" if dtype.names else dtype.char, value))
        elif on_device(value).flags.forc:
            values.append(pointing_at(value.gpudata, value.dtype))
            arrays.append(value)
        else:
            raise Refusal(RuntimeError("this kernel cannot deal with non-contiguous arrays"))
    return values, arrays[0]


@look_alike
class ElementwiseKernel:
    @entry
    def __init__(
        self,
        arguments: Any,
        operation: str,
        name: str = "kernel",
        keep: bool = False,
        options: Any = None,
        *,
        preamble: str = "",
        loop_prep: str = "",
        after_loop: str = "",
    ) -> None:
        self._arguments, self._name, self._options = arguments, str(name), options
        self._texts = tuple(map(str, (preamble, loop_prep, operation, after_loop)))
        self._functions: dict[bool, Function] = {}

    @entry
    def __call__(
        self, *args: Any, range: Any = None, slice: Any = None, stream: Any = None
    ) -> None:
        if not isinstance(self._arguments, str):
            unsupported("an ElementwiseKernel whose arguments are a list")
        if range is not None and slice is not None:
            raise Refusal(TypeError("may not specify both range and slice keyword arguments"))
        declared = _declarations(self._arguments)
        values, first = _bound(declared, args)
        if is_partial := range is not None or slice is not None:
            start, stop, step = _limits(range, slice, first.size)
            values += [as_field("l", limit) for limit in (start, stop, step)]
            size = abs(stop - start) // max(abs(step), 1)
        else:
            values.append(np.uint64(size := first.size))
        if is_partial not in self._functions:
            self._functions[is_partial] = self._compiled(declared, is_partial)
        grid, block = splay(size)
        self._functions[is_partial].launch_with(values, (*grid, 1), block, 0, stream)

    def _compiled(self, declared: list[_Declared], is_partial: bool) -> Function:
        head = ", ".join(parameter.text for parameter in declared)
        limits, loop = "size_t n", "i = cta_start + tid; i < n; i += total_threads"
        if is_partial:
            limits = "long start, long stop, long step"
            loop = """i = start + (cta_start + tid) * step; step < 0 ? i > stop : i < stop;
                i += total_threads * step"""

        def write() -> str:
            """The names of its variables are PyCUDA's, because programs use them."""
            preamble, before, operation, after = map(students, self._texts)
            return f"""{preamble}
                extern "C" __global__ void {self._name}({head}, {limits}) {{
                    size_t tid = threadIdx.x, cta_start = blockIdx.x * blockDim.x;
                    size_t total_threads = gridDim.x * blockDim.x;
                    {"long" if is_partial else "size_t"} i;
                    {before};
                    for ({loop}) {{ {operation}; }}
                    {after};
                }}"""

        key = (self._name, head, limits, self._texts)
        return Module(key, write, flags_for(self._options)).get_function(self._name)


def _limits(given_range: Any, given_slice: Any, size: int) -> tuple[int, int, int]:
    if given_slice is not None:
        with checking_input():
            return expect(slice, given_slice, "slice").indices(size)
    if not isinstance(given_range, slice | range):
        raise Refusal(TypeError("range must be a slice"))
    return given_range.start, given_range.stop, given_range.step or 1


class ReductionKernel:
    block_size = _THREADS

    @entry
    def __init__(
        self,
        dtype_out: Any,
        neutral: Any,
        reduce_expr: str,
        map_expr: str | None = None,
        arguments: Any = None,
        name: str = "reduce_kernel",
        keep: bool = False,
        options: Any = None,
        preamble: str = "",
    ) -> None:
        with checking_input():
            self.dtype_out = np.dtype(dtype_out)
        self._declared = _declarations(arguments)
        kind = tools.dtype_to_ctype(self.dtype_out)
        head = ", ".join(parameter.text for parameter in self._declared)
        texts = tuple(map(str, (preamble, neutral, reduce_expr, map_expr or "in[i]")))

        def write() -> str:
            """Each block of the first stage gives one total, and the second stage joins those."""
            before, zero, joining, mapping = map(students, texts)
            stages = (("1", "", mapping), ("2", ", const out_type* _totals", "_totals[i]"))
            return f"{before}typedef {kind} out_type;" + "".join(
                f"""extern "C" __global__
                void {name}_stage{stage}(out_type* out, {head}, size_t n{more}) {{
                    __shared__ __align__(16) char _bytes[{_THREADS} * sizeof(out_type)];
                    out_type* _shared = (out_type*)_bytes;
                    const unsigned _own = threadIdx.x, _threads = gridDim.x * blockDim.x;
                    out_type _total = {zero};
                    for (size_t i = blockIdx.x * blockDim.x + _own; i < n; i += _threads) {{
                        const auto _next = ({cell});
                        {{ auto a = _total; auto b = _next; _total = ({joining}); }}
                    }}
                    for (int _half = {_THREADS} / 2; _half > 0; _half /= 2) {{
                        if (_half <= _own && _own < 2 * _half) _shared[_own] = _total;
                        __syncthreads();
                        if (_own < _half) {{
                            out_type a = _total, b = _shared[_own + _half];
                            _total = ({joining});
                        }}
                    }}
                    if (_own == 0) out[blockIdx.x] = _total;
                }}"""
                for stage, more, cell in stages
            )

        module = Module((str(name), kind, head, texts), write, flags_for(options))
        self._stages = [module.get_function(f"{name}_stage{stage}") for stage in "12"]

    @entry
    def __call__(
        self, *args: Any, stream: Any = None, allocator: Any = None, out: Any = None
    ) -> GPUArray:
        values, first = _bound(self._declared, args)
        allocator = allocator or first.allocator
        result = GPUArray((), self.dtype_out, allocator) if out is None else on_device(out)
        if result.dtype != self.dtype_out or not result.size:
            raise Refusal(ValueError("out must have a cell, and the same dtype as dtype_out"))

        def launch(stage: int, blocks: int, target: GPUArray, size: int, *more: Any) -> None:
            given = [pointing_at(target.ptr), *values, np.uint64(size), *more]
            self._stages[stage].launch_with(given, (blocks, 1, 1), (_THREADS, 1, 1), 0, stream)

        blocks = splay(-(-first.size // _CELLS_EACH))[0][0]
        totals = result if blocks == 1 else GPUArray(blocks, self.dtype_out, allocator)
        launch(0, blocks, totals, first.size)
        if blocks > 1:
            launch(1, 1, result, blocks, pointing_at(totals.ptr))
        return result
