"""ReductionKernel: the student's map, reduce and post-map expressions, around a tree reduction."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from grader.vgpu.frontends.cupy import generated
from grader.vgpu.frontends.cupy.api import LookAlike
from grader.vgpu.frontends.cupy.array import ndarray, operand, view_of
from grader.vgpu.frontends.cupy.compiler import students
from grader.vgpu.frontends.cupy.session import Refusal, checking_input, entry

_THREADS = 128
_CELLS_EACH = 8  # a thread reduces about this many cells by itself, if there are enough


class ReductionKernel(LookAlike):
    _real = "cupy.ReductionKernel"

    @entry
    def __init__(
        self,
        in_params: str,
        out_params: str,
        map_expr: str,
        reduce_expr: str,
        post_map_expr: str,
        identity: Any,
        name: str = "reduce_kernel",
        reduce_type: Any = None,
        reduce_dims: bool = True,
        preamble: str = "",
        options: Any = (),
    ) -> None:
        self.name = self.__name__ = generated.checked_name(name)
        inputs, outputs = generated.declarations(in_params), generated.declarations(out_params)
        self._parameters = inputs + outputs
        self.nin, self.nout, self.nargs = len(inputs), len(outputs), len(self._parameters)
        if not isinstance(reduce_type, str | None):
            raise Refusal(TypeError("reduce_type must be the name of a type in C++"))
        self.identity = "" if identity is None else str(identity)
        if not outputs:
            raise Refusal(ValueError("A reduction needs an output parameter"))
        with checking_input():
            self.reduce_type, self.options = reduce_type, tuple(options)
        texts = (preamble, map_expr, reduce_expr, post_map_expr, self.identity)
        self._texts = tuple(map(str, texts))

    @entry
    def __call__(
        self,
        *arguments: Any,
        out: Any = None,
        axis: Any = None,
        keepdims: bool = False,
        stream: Any = None,
    ) -> ndarray:
        values = [operand(value) for value in (arguments if out is None else (*arguments, out))]
        if len(values) not in (self.nin, self.nargs):
            raise Refusal(TypeError(f"Wrong number of arguments for {self.name}"))
        inputs, outputs = values[: self.nin], values[self.nin :]
        shape = generated.common_shape(self._parameters, inputs)
        if shape is None:
            raise Refusal(ValueError("Loop size is undecided."))
        types, placeholders = generated.settle_types(self._parameters, values)
        axes = range(len(shape))
        with checking_input():
            reduced = sorted(normalize_axis_tuple(axes if axis is None else axis, len(shape)))
        kept = [index for index in axes if index not in reduced]
        out_shape = tuple(shape[i] if i in kept else 1 for i in (axes if keepdims else kept))
        outputs = [generated.output(value, out_shape) for value in outputs] or [
            ndarray(out_shape, dtype) for dtype in types[self.nin :]
        ]
        if 0 in shape and not self.identity:
            raise Refusal(ValueError(f"zero-size array to {self.name}, which has no identity"))
        if reduced + kept != list(axes) and any(p.is_raw for p in self._parameters):
            raise Refusal(NotImplementedError("Illegal conditions"))
        for index, value in enumerate(inputs):
            if isinstance(value, ndarray) and not self._parameters[index].is_raw:
                view = np.broadcast_to(value._view, shape).transpose(reduced + kept)
                inputs[index] = view_of(value, view)
        if math.prod(out_shape):
            call = generated.Call(placeholders)
            call.indexer("_in_ind", tuple(shape[index] for index in reduced + kept))
            call.indexer("_out_ind", out_shape)
            length = math.prod(shape[index] for index in reduced)
            self._launch(call, inputs + outputs, types, length, math.prod(out_shape), stream)
        result: ndarray = outputs[0]
        return result

    def _launch(
        self,
        call: generated.Call,
        values: list[Any],
        types: list[np.dtype[Any]],
        length: int,
        results: int,
        stream: Any,
    ) -> None:
        naming = ["", ""]  # of the inputs' cells, and of the outputs'
        for index, (parameter, value) in enumerate(zip(self._parameters, values, strict=True)):
            name, is_output = parameter.name, index >= self.nin
            if not isinstance(value, ndarray):
                call.scalar(name, value, types[index])
            elif parameter.is_raw:
                call.array(name, value, name, is_input=not is_output)
            else:
                call.array(f"_raw_{name}", value, name)
                kind = "const " * (not is_output) + generated.c_type(types[index])
                indexer = "_out_ind" if is_output else "_in_ind"
                naming[is_output] += f"{kind}& {name} = _raw_{name}[{indexer}.get()];\n"
        team = min(1 << max((length // _CELLS_EACH).bit_length() - 1, 0), _THREADS)
        call.scalar("_team", team, np.dtype(np.int32))
        total_type = self.reduce_type or generated.c_type(types[self.nin])

        def write() -> str:
            """Each result has a team of neighbouring threads."""
            preamble, mapping, reducing, finishing, identity = map(students, self._texts)
            return f"""{call.typedefs}{preamble}
                typedef {total_type} _type_reduce;
                extern "C" __global__ void {self.name}{call.head}
                __shared__ __align__(16) char _bytes[{_THREADS} * sizeof(_type_reduce)];
                _type_reduce* _totals = (_type_reduce*)_bytes;
                auto _join = [&](_type_reduce a, _type_reduce b) {{
                    return _type_reduce({reducing});
                }};
                const int _member = threadIdx.x % _team;
                const ptrdiff_t _i = ((ptrdiff_t)blockIdx.x * blockDim.x + threadIdx.x) / _team;
                _type_reduce _total = _type_reduce({identity});
                for (int _J = _member; _i < _out_ind.size(); _J += _team) {{
                    const ptrdiff_t _j = _J * _out_ind.size() + _i;
                    if (_j >= _in_ind.size()) break;
                    _in_ind.set(_j);
                    {naming[0]}
                    _total = _join(_total, static_cast<_type_reduce>({mapping}));
                }}
                for (int _half = _team / 2; _half > 0; _half /= 2) {{
                    if (_half <= _member && _member < 2 * _half) _totals[threadIdx.x] = _total;
                    __syncthreads();
                    if (_member < _half) _total = _join(_total, _totals[threadIdx.x + _half]);
                }}
                if (_member == 0 && _i < _out_ind.size()) {{
                    _out_ind.set(_i);
                    {naming[1]}
                    {{ _type_reduce a = _total; ({finishing}); }}
                }}
            }}"""

        key = (self.name, self._texts, self.options, total_type)
        blocks = -(-results * team // _THREADS)
        program = call.compiled(key, write, self.options, self.name, self.name)
        call.launch(program, (blocks, 1, 1), (_THREADS, 1, 1), stream)
