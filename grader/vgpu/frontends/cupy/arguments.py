"""Packs a raw kernel's arguments, and finds those that do not fit its parameters.

CuPy passes bytes and checks nothing. So a mismatch is reported and the launch goes on: the marks
then depend on what comes out, as on hardware.
"""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from grader.model.codes import Code
from grader.model.finding import Finding
from grader.model.text import count
from grader.vgpu.errors import DeviceError
from grader.vgpu.execution.launch import ArrayArgument
from grader.vgpu.frontends.cupy import compiler, pointers
from grader.vgpu.frontends.cupy.array import SCALARS, ndarray
from grader.vgpu.frontends.cupy.memory import MemoryPointer
from grader.vgpu.frontends.cupy.session import Refusal, checking_input, session, unsupported_type

_POINTER = 1 << 16
_C_NAMES = {"f4": "float", "f8": "double", "i2": "short", "i4": "int", "i8": "long long"}


class Parameter(NamedTuple):
    name: str
    nbytes: int
    is_pointer: bool = False
    part: np.dtype[Any] | None = None  # what it is, or points at, is made of

    @property
    def c_type(self) -> str:
        return (_C_NAMES[self.part.str[1:]] if self.part else "void") + "*" * self.is_pointer


def parameters_of(compiled: compiler.Compiled, name: str, sizes: list[int]) -> list[Parameter]:
    """PTX gives only their sizes, so the compiler is asked for their types."""
    asking = (
        f"{compiler.header('signature.cuh')}{compiled.source}"
        f"__global__ void _ask() {{ _grade::_Signature<decltype(&{name})>::_write(); }}"
    )
    ptx = compiled.source and compiler.run_nvrtc(asking, compiled.options, (), compiled.headers)[0]
    codes = [int(code) for code in re.findall(r"grade-parameter (\d+)", ptx or "")]
    if len(codes) != len(sizes):
        codes = [0] * len(sizes)
    names = _names(compiled.source, name, len(sizes))
    return [
        Parameter(name, size, code >= _POINTER, _part(code % _POINTER))
        for name, size, code in zip(names, sizes, codes, strict=True)
    ]


def _part(code: int) -> np.dtype[Any] | None:
    return np.dtype(f"{chr(code >> 8)}{code & 255}") if code else None


def _names(source: str, kernel: str, how_many: int) -> list[str]:
    """Only for messages, so a guess from the text will do."""
    bare = re.sub(r"//.*|/\*[\s\S]*?\*/|\[\w*\]", "", source)
    listed = re.search(rf"\bvoid\s+{re.escape(kernel.partition('<')[0])}\s*\(([^()]*)\)", bare)
    names = re.findall(r"(\w+)\s*(?:,|$)", listed[1]) if listed else []
    return names if len(names) == how_many else [f"argument {n + 1}" for n in range(how_many)]


@dataclass
class Arguments:
    kernel: str
    parameters: list[Parameter]
    values: list[Any]

    def __post_init__(self) -> None:
        self.values = [self._prepared(value, index) for index, value in enumerate(self.values)]
        if len(self.values) < len(self.parameters):
            message = (
                f"{self.kernel} has {count(len(self.parameters), 'parameter')}, "
                f"and got {count(len(self.values), 'argument')}."
            )
            hint = "A pointer carries no size. Pass each size that the kernel asks for."
            raise DeviceError(Finding(code=Code.ARGUMENT_MISMATCH, message=message, hint=hint))
        self._pairs = list(zip(self.parameters, self.values, strict=False))

    def packed(self) -> list[bytes]:
        for parameter, value in self._pairs:
            self._check(parameter, value)
        return [
            bytes_of(value).ljust(parameter.nbytes, b"\0")[: parameter.nbytes]
            for parameter, value in self._pairs
        ]

    def arrays(self) -> list[ArrayArgument]:
        return [
            ArrayArgument(parameter.name, int.from_bytes(bytes_of(value), "little"))
            for parameter, value in self._pairs
            if parameter.is_pointer or isinstance(value, ndarray)
        ]

    def check_views(self) -> None:
        """After the launch: did the kernel walk a strided view as if it had no gaps?"""
        numbers = {int(value) for value in self.values if isinstance(value, np.integer)}
        for parameter, array in self._pairs:
            if not isinstance(array, ndarray) or array._view.flags.forc:
                continue
            strides = {s // unit for s in array.strides for unit in (1, array.itemsize)}
            if numbers & (strides - {1, array.itemsize}):
                continue
            touched = session.gpu.touched(array._allocation)
            cells = np.ndarray(array.shape, bool, touched.data, array._offset, array.strides)
            if touched[array._offset :][: array.nbytes].all() and not cells.all():
                self._report(
                    f"{parameter.name} of {self.kernel} got a view with gaps between its cells, "
                    "but the kernel went through the memory one cell after another.",
                    "A pointer carries no strides. Pass them too, or use cp.ascontiguousarray.",
                )

    def check_order(self) -> None:
        """A kernel that treats each cell alike may get all its arrays in column order."""
        numbers = {int(value) for value in self.values if isinstance(value, np.integer)}
        matrices = [(p, a) for p, a in self._pairs if isinstance(a, ndarray) and a.ndim > 1]
        by_column = [(parameter, array) for parameter, array in matrices if array._view.flags.fnc]
        for parameter, array in by_column if len(by_column) < max(len(matrices), 2) else ():
            in_cells = {stride // array.itemsize for stride in array.strides}
            if not (numbers >= set(array.strides) or numbers >= in_cells):  # it is told the strides
                finding = Finding(
                    code=Code.COLUMN_ORDER if array.base is None else Code.ARGUMENT_MISMATCH,
                    severity="advice" if array.base is None else "error",
                    message=f"{parameter.name} of {self.kernel} got an array that lies in memory "
                    "column by column, as a transposed one does.",
                    hint="A pointer carries no strides, and .T moves no data. For a kernel that "
                    "expects rows, use cp.ascontiguousarray.",
                )
                session.gpu.report(finding.at(session.gpu.locator.here()))

    def _prepared(self, value: Any, index: int) -> Any:
        """A device array, or a NumPy scalar or cell."""
        if isinstance(value, MemoryPointer) or value is None:
            return np.uint64(value.ptr if value else 0)
        if isinstance(value, (*SCALARS, np.void)):
            with checking_input():
                return np.int64(value) if type(value) is int else np.asarray(value)[()]
        if isinstance(value, ndarray):
            return value
        if not isinstance(value, np.ndarray):
            raise unsupported_type(value)
        parameter = self.parameters[index] if index < len(self.parameters) else None
        if value.size == 1 and not (parameter and parameter.is_pointer):
            return value.reshape(())[()]
        finding = Finding(
            code=Code.ARGUMENT_MISMATCH,
            message=f"{parameter.name if parameter else 'An argument'} of {self.kernel} "
            "got a NumPy array.",
            hint="CuPy copies nothing at a launch. Pass a CuPy array, "
            "or the address of pinned host memory.",
        )
        text = f"You are trying to pass a numpy.ndarray of shape {value.shape} to a kernel."
        raise Refusal(TypeError(text), finding)

    def _check(self, parameter: Parameter, value: Any) -> None:
        declared = f"{parameter.name} of {self.kernel} is declared {parameter.c_type}"
        order = "Are the arguments in the kernel's order?"
        if isinstance(value, ndarray):
            if parameter.part and not parameter.is_pointer and parameter.c_type != "long long":
                hint = "A device array is passed as its address, even if it holds one number."
                self._report(f"{declared}, but got an array.", f"{hint} {order}")
            elif parameter.is_pointer and not _can_point_at(parameter.part, value.dtype):
                self._report(
                    f"{declared}, but got an array of {value.dtype}.",
                    "A kernel in C reads the bytes as they are. New arrays are float64 or int64 "
                    "unless you give a dtype.",
                )
        elif parameter.is_pointer:
            if value.dtype.kind not in "iu" or value.itemsize != parameter.nbytes:
                self._report(f"{declared}, but got a number.", order)
            elif value and not pointers.locate(int(value)):
                finding = pointers.unreachable(f"The address given for {parameter.name}")
                self._report(finding.message, finding.hint)
        elif parameter.part and not _can_hold(parameter, value):
            self._report(
                f"{declared}, but got a number of the type {value.dtype}.",
                "A launch converts nothing, and a Python float is a float64. "
                f"Pass np.{parameter.part}(...).",
            )

    def _report(self, message: str, hint: str) -> None:
        finding = Finding(code=Code.ARGUMENT_MISMATCH, message=message, hint=hint)
        session.gpu.report(finding.at(session.gpu.locator.here()))


def bytes_of(value: Any) -> bytes:
    if isinstance(value, ndarray):
        return value._address.to_bytes(8, "little")
    return bytes(value.tobytes())


def _can_point_at(part: np.dtype[Any] | None, data: np.dtype[Any]) -> bool:
    """Bytes and halves are often loaded as something wider, and any bits as integers."""
    data = np.empty(0, data).real.dtype
    if part is None or data.itemsize <= 2:
        return True
    if part.kind == "f":
        return data == part
    return part.itemsize == data.itemsize or (data.kind != "f" and part.itemsize > data.itemsize)


def _can_hold(parameter: Parameter, value: Any) -> bool:
    """Whether the kernel sees the number that was meant."""
    assert parameter.part
    if value.dtype.kind in "Vc" or parameter.nbytes != parameter.part.itemsize:
        return True
    seen = np.frombuffer(value.tobytes().ljust(8, b"\0"), parameter.part, 1)[0]
    if value.dtype.kind != "f" and parameter.part.kind == "i":
        return bool(value.itemsize >= parameter.nbytes or seen == value)
    return bool(value.dtype == parameter.part or seen == value)
