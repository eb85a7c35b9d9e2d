"""What kernels that CuPy writes around the student's text have in common: typed parameters."""

import math
import re
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from grader.model.trace import Dim3
from grader.vgpu.errors import Unsupported
from grader.vgpu.execution.launch import ArrayArgument, LaunchRequest
from grader.vgpu.execution.program import Program
from grader.vgpu.frontends.cupy import compiler, raw, streams
from grader.vgpu.frontends.cupy.array import checked_dtype, ndarray, view_of
from grader.vgpu.frontends.cupy.session import Refusal, checking_input, session

_C_TYPES = {
    "b1": "bool",
    "i1": "signed char",
    "u1": "unsigned char",
    "i2": "short",
    "u2": "unsigned short",
    "i4": "int",
    "u4": "unsigned int",
    "i8": "long long",
    "u8": "unsigned long long",
    "f4": "float",
    "f8": "double",
}


def c_type(dtype: np.dtype[Any]) -> str:
    if dtype.str[1:] not in _C_TYPES:
        raise Unsupported(f"{dtype} in a kernel that CuPy generates")
    return _C_TYPES[dtype.str[1:]]


class Declared(NamedTuple):
    name: str
    type: Any  # a dtype, or the letter of a placeholder
    is_raw: bool


def declarations(text: Any) -> list[Declared]:
    if not isinstance(text, str):
        raise Refusal(TypeError(f"The parameters must be a str, not {type(text).__name__}"))
    found = []
    for declaration in text.strip().split(",") if text else ():
        *keywords, kind, name = ["", "", *declaration.split()]
        if not kind or any(word not in ("", "raw") for word in keywords):
            raise Refusal(Exception(f"Syntax error: {declaration}"))
        found.append(Declared(name, kind if len(kind) == 1 else checked_dtype(kind), any(keywords)))
    return found


def checked_name(name: Any) -> str:
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z_]\w*", name)):
        raise Refusal(ValueError(f'Invalid kernel name: "{name}"'))
    return name


def settle_types(
    parameters: list[Declared], values: list[Any]
) -> tuple[list[np.dtype[Any]], dict[str, np.dtype[Any]]]:
    """Each parameter's type, and each placeholder's. Only arrays have a say, outputs first."""
    placeholders: dict[str, np.dtype[Any]] = {}
    for parameter, value in reversed(list(zip(parameters, values, strict=False))):
        if isinstance(value, ndarray):
            wanted = parameter.type
            if isinstance(wanted, str):
                wanted = placeholders.setdefault(wanted, value.dtype)
            if wanted != value.dtype:
                message = f"Type is mismatched. {parameter.name} is {value.dtype}, not {wanted}"
                raise Refusal(TypeError(message))
    for parameter in parameters:
        if isinstance(parameter.type, str) and parameter.type not in placeholders:
            raise Refusal(KeyError(parameter.type))
    return [placeholders[p.type] if isinstance(p.type, str) else p.type for p in parameters], (
        placeholders
    )


def common_shape(parameters: list[Declared], values: list[Any]) -> tuple[int, ...] | None:
    pairs = zip(parameters, values, strict=False)
    shapes = [value.shape for p, value in pairs if isinstance(value, ndarray) and not p.is_raw]
    with checking_input():
        return np.broadcast_shapes(*shapes) if shapes else None


def spread(array: ndarray, shape: tuple[int, ...]) -> ndarray:
    return view_of(array, np.broadcast_to(array._view, shape))


def output(value: Any, shape: tuple[int, ...] | None) -> ndarray:
    if not isinstance(value, ndarray):
        raise Refusal(TypeError("Output arguments type must be cupy.ndarray"))
    if shape is not None and value.shape != shape:
        raise Refusal(ValueError(f"Out shape is mismatched: it is {value.shape}, not {shape}"))
    return value


class Call:
    """Collects a kernel's parameter list, the lines that unpack it, and the arguments."""

    def __init__(self, placeholders: dict[str, np.dtype[Any]]) -> None:
        self.typedefs = "".join(
            f"typedef {c_type(t)} {name};\n" for name, t in placeholders.items()
        )
        self._parameters: list[str] = []
        self._unpacking: list[str] = []
        self._arguments: list[bytes] = []
        self._arrays: list[ArrayArgument] = []

    @property
    def head(self) -> str:
        """From the parameter list to the first line of the body."""
        return f"({', '.join(self._parameters)}) {{\n{''.join(self._unpacking)}"

    def scalar(self, name: str, value: Any, dtype: np.dtype[Any], qualifier: str = "const") -> None:
        self._parameters.append(f"{qualifier} {c_type(dtype)} {name}")
        with checking_input():
            self._arguments.append(np.array(value).astype(dtype).tobytes())

    def array(self, name: str, array: ndarray, shown_as: str, *, is_input: bool = False) -> str:
        """Returns its type in C++."""
        cell, pointer = "const " * is_input + c_type(array.dtype), f"_p{len(self._parameters)}"
        self._parameters.append(f"{cell}* {pointer}")
        self._arguments.append(array._address.to_bytes(8, "little"))
        self._arrays.append(ArrayArgument(shown_as, array._address))
        fields = [self._numbers(part) for part in ([array.size], array.shape, array.strides)]
        kind = f"CArray<{cell}, {array.ndim}, {int(array._view.flags.c_contiguous)}>"
        self._unpacking.append(f"{kind} {name} = {{{pointer}, {', '.join(fields)}}};\n")
        return kind

    def indexer(self, name: str, shape: tuple[int, ...]) -> None:
        fields = f"{self._numbers([math.prod(shape)])}, {self._numbers(shape)}"
        self._unpacking.append(f"CIndexer<{len(shape)}> {name} = {{{fields}}};\n")

    def compiled(
        self, key: Hashable, write: Callable[[], str], options: Any, symbol: str, name: str
    ) -> Program:
        """`write()` gives the source, and is called only if `key` or these types are new."""
        key = (key, self.typedefs, self.head)
        if key not in session.compiled:
            source = compiler.header("arrays.cuh") + write()
            module = compiler.load(source, options, name, has_cupys_headers=True).module
            session.compiled[key] = module.kernel(symbol, name)
        program: Program = session.compiled[key]
        return program

    def launch(
        self, program: Program, grid: Dim3, block: Dim3, stream: Any, shared_bytes: int = 0
    ) -> None:
        number = streams.number_of(stream)
        raw.launch(
            LaunchRequest(
                program, grid, block, self._arguments, shared_bytes, number, arrays=self._arrays
            )
        )

    def _numbers(self, values: Any) -> str:
        names = [f"_p{len(self._parameters) + index}" for index in range(len(values))]
        for name, value in zip(names, values, strict=True):
            self.scalar(name, value, np.dtype(np.int64))
        return f"{{{', '.join(names)}}}"
