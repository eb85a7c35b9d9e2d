"""ElementwiseKernel: the student's statement, run once for each cell."""

import math
from typing import Any

import numpy as np

from grader.vgpu.frontends.cupy import copying, generated
from grader.vgpu.frontends.cupy.api import LookAlike
from grader.vgpu.frontends.cupy.array import ndarray, operand, view_of
from grader.vgpu.frontends.cupy.compiler import students
from grader.vgpu.frontends.cupy.pointers import as_integer
from grader.vgpu.frontends.cupy.session import Refusal, checking_input, entry


class ElementwiseKernel(LookAlike):
    _real = "cupy.ElementwiseKernel"

    @entry
    def __init__(
        self,
        in_params: str,
        out_params: str,
        operation: str,
        name: str = "kernel",
        reduce_dims: bool = True,
        preamble: str = "",
        no_return: bool = False,
        return_tuple: bool = False,
        *,
        loop_prep: str = "",
        after_loop: str = "",
        options: Any = (),
    ) -> None:
        self.name = self.__name__ = generated.checked_name(name)
        inputs, outputs = generated.declarations(in_params), generated.declarations(out_params)
        self._parameters = inputs + outputs
        if any(parameter.name == "i" for parameter in self._parameters):
            raise Refusal(ValueError("Can not use 'i' as a parameter name"))
        self.nin, self.nout, self.nargs = len(inputs), len(outputs), len(self._parameters)
        self.operation, self.preamble, self.reduce_dims = operation, preamble, reduce_dims
        self.no_return, self.return_tuple = no_return, return_tuple
        self._texts = tuple(map(str, (preamble, loop_prep, operation, after_loop)))
        with checking_input():
            self._options = tuple(options)

    @entry
    def __call__(
        self, *arguments: Any, size: Any = -1, block_size: Any = 128, stream: Any = None
    ) -> Any:
        if len(arguments) not in (self.nin, self.nargs):
            raise Refusal(
                TypeError(
                    f"Wrong number of arguments for {self.name!r}. It must be either {self.nin} "
                    f"or {self.nargs} (with outputs), but given {len(arguments)}."
                )
            )
        if as_integer(block_size) <= 0:
            raise Refusal(ValueError("block_size must be greater than zero"))
        values = [operand(argument) for argument in arguments]
        shape = self._shape(values, as_integer(size))
        types, placeholders = generated.settle_types(self._parameters, values)
        inputs, outputs = values[: self.nin], values[self.nin :]
        for index, parameter in enumerate(self._parameters[self.nin :]):
            if len(values) > self.nin:
                generated.output(outputs[index], None if parameter.is_raw else shape)
            elif parameter.is_raw and size == -1:
                raise Refusal(ValueError("Output array size is Undecided"))
            else:
                outputs.append(ndarray(shape, types[self.nin + index]))
        if math.prod(shape):
            inputs = [_apart(value, outputs) for value in inputs]
            call = generated.Call(placeholders)
            self._launch(call, inputs + outputs, types, shape, block_size, stream)
        if self.no_return:
            return None
        return outputs[0] if self.nout == 1 and not self.return_tuple else tuple(outputs)

    def _shape(self, values: list[Any], size: int) -> tuple[int, ...]:
        shape = generated.common_shape(self._parameters, values)
        if size == -1 and shape is None:
            raise Refusal(ValueError("Loop size is undecided."))
        if size != -1 and shape is not None:
            message = "Specified 'size' can be used only if all of the ndarray are 'raw'."
            raise Refusal(ValueError(message))
        return (size,) if shape is None else shape

    def _launch(
        self,
        call: generated.Call,
        values: list[Any],
        types: list[np.dtype[Any]],
        shape: tuple[int, ...],
        block_size: int,
        stream: Any,
    ) -> None:
        cells = {
            index: generated.spread(value, shape)
            for index, value in enumerate(values)
            if isinstance(value, ndarray) and not self._parameters[index].is_raw
        }
        if self.reduce_dims and all(array._view.flags.c_contiguous for array in cells.values()):
            cells = {index: view_of(a, a._view.reshape(-1)) for index, a in cells.items()}
            shape = (math.prod(shape),)
        naming = ""
        for index, ((name, _, _), value) in enumerate(zip(self._parameters, values, strict=True)):
            if index in cells:
                call.array(f"_raw_{name}", cells[index], name)
                kind = "const " * (index < self.nin) + generated.c_type(types[index])
                naming += f"{kind}& {name} = _raw_{name}[_ind.get()];\n"
            elif isinstance(value, ndarray):
                call.array(name, value, name, is_input=index < self.nin)
            else:
                call.scalar(name, value, types[index])
        call.indexer("_ind", shape)

        def write() -> str:
            preamble, before, operation, after = map(students, self._texts)
            return f"""{call.typedefs}{preamble}
                extern "C" __global__ void {self.name}{call.head}{before};
                const ptrdiff_t _first = (ptrdiff_t)blockIdx.x * blockDim.x + threadIdx.x;
                const ptrdiff_t _threads = (ptrdiff_t)blockDim.x * gridDim.x;
                for (ptrdiff_t i = _first; i < _ind.size(); i += _threads) {{
                    _ind.set(i);
                    {naming}{operation};
                }}
                {after};
            }}"""

        size, key = math.prod(shape), (self.name, self._texts, self._options)
        blocks, threads = -(-size // block_size), min(size, block_size)
        program = call.compiled(key, write, self._options, self.name, self.name)
        call.launch(program, (blocks, 1, 1), (threads, 1, 1), stream)


def _apart(value: Any, outputs: list[ndarray]) -> Any:
    """CuPy copies an input that overlaps an output without being that very array."""
    overlaps = isinstance(value, ndarray) and any(
        value is not output and np.may_share_memory(value._view, output._view) for output in outputs
    )
    return copying.converted(value, None, "C") if overlaps else value
