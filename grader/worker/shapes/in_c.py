"""Kernels, and functions of device pointers, in CUDA C.

The compiled submission holds a few calls of the CUDA runtime for us: see native/entry.py. A kernel
is found by its symbol, which also gives the types of its parameters.
"""

import ctypes
import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.model import c_types
from grader.model.codes import Code
from grader.model.finding import Finding, Location
from grader.model.interface import Interface
from grader.model.messages import KernelLaunch
from grader.model.text import count
from grader.worker.compilers import commands
from grader.worker.compilers.commands import Refusal
from grader.worker.native.arguments import Frame
from grader.worker.native.entry import DeviceRequest
from grader.worker.native.program import NativeProgram
from grader.worker.shapes.device_call import Argument, DeviceCall, DeviceMemory

_STUB = "__device_stub_"  # nvcc writes one for each kernel, named after it
_OUT_OF_MEMORY = 2  # as CUDA numbers it


class _Kernel(NamedTuple):
    offset: int  # in the library
    parameters: list[str]  # their types


class _CudaMemory(DeviceMemory):
    def __init__(self, program: NativeProgram) -> None:
        self._ask = program.ask_device

    def allocate(self, like: NDArray[Any]) -> ctypes.c_void_p:
        pointer = ctypes.c_void_p()
        error = self._ask(DeviceRequest.ALLOCATE, ctypes.addressof(pointer), max(like.nbytes, 1))
        if error == _OUT_OF_MEMORY:
            raise Refusal(Finding(code=Code.OUT_OF_MEMORY, message="cudaErrorMemoryAllocation"))
        return pointer

    def upload(self, target: ctypes.c_void_p, source: NDArray[Any]) -> None:
        self._ask(DeviceRequest.UPLOAD, target.value or 0, source.ctypes.data, source.nbytes)

    def download(self, source: ctypes.c_void_p, target: NDArray[Any]) -> None:
        self._ask(DeviceRequest.DOWNLOAD, target.ctypes.data, source.value or 0, target.nbytes)

    def wait(self) -> None:
        self._ask(DeviceRequest.WAIT)

    def free(self, array: ctypes.c_void_p) -> None:
        self._ask(DeviceRequest.FREE, array.value or 0)


def function_call(
    program: NativeProgram, interface: Interface, arguments: tuple[Any, ...]
) -> DeviceCall:
    frame = Frame(interface, arguments, None)
    placed = [
        Argument(cells, interface.is_on_device(parameter), frame.is_given(parameter.name))
        for parameter, cells in zip(interface.parameters, frame.cells, strict=False)
    ]

    def call(given: list[Any]) -> None:
        slots = [x.value or 0 if isinstance(x, ctypes.c_void_p) else x.ctypes.data for x in given]
        program.call_with([*slots, *frame.slots[len(slots) :]])

    memory = _CudaMemory(program) if program.uses_cuda else DeviceMemory()
    return DeviceCall(memory, placed, call, lambda _: frame.answer())


def kernel_call(
    program: NativeProgram, how: KernelLaunch, arguments: tuple[Any, ...], where: Location | None
) -> DeviceCall:
    name = "".join(how.name.split())
    if not (kernel := _kernels(program.library_path).get(name)):
        message = f"No kernel called {how.name} is defined."
        hint = "It must be marked __global__, and its name must match exactly."
        raise Refusal(Finding(code=Code.MISSING_FUNCTION, message=message, hint=hint))
    if len(kernel.parameters) != len(arguments):
        takes = count(len(kernel.parameters), "parameter")
        raise _mismatch(f"{how.name} has {takes}, and is given {len(arguments)}.", where)
    placed = [
        _argument(f"Parameter {number} of {how.name}", type_, value, where)
        for number, (type_, value) in enumerate(zip(kernel.parameters, arguments, strict=True), 1)
    ]

    def launch(given: list[Any]) -> None:
        places = (
            ctypes.addressof(x) if isinstance(x, ctypes.c_void_p) else x.ctypes.data for x in given
        )
        listed = (ctypes.c_void_p * (len(given) + 1))(*places)
        sizes = (*how.grid, *how.block, how.shared_bytes)
        error = program.ask_device(
            DeviceRequest.LAUNCH, kernel.offset, ctypes.addressof(listed), *sizes
        )
        if error:
            message = f"The launch of {how.name} was refused, with CUDA's error {error}."
            raise Refusal(Finding(code=Code.EXCEPTION, message=message).at(where))

    values = tuple(item.value if item.is_on_device else item.value[()] for item in placed)
    return DeviceCall(_CudaMemory(program), placed, launch, lambda _: values)


def _argument(which: str, type_: str, value: Any, where: Location | None) -> Argument:
    """A number is converted as C would. An array must have the type that the pointer names."""
    name, is_pointer = c_types.plain_name(type_.replace("*", " ")), "*" in type_
    given = np.asarray(value)
    is_array = bool(given.ndim) and (is_pointer or name in c_types.SCALARS)
    wanted = c_types.dtype_of(name, {}).base if c_types.is_built_in(name) else given.dtype
    if is_array != is_pointer or (is_array and not _is_alike(wanted, given.dtype)):
        what = f"an array of {given.dtype.name}" if given.ndim else "a number"
        raise _mismatch(f"{which} is {type_}, and is given {what}.", where)
    return Argument(given if is_pointer else given.astype(wanted), is_pointer)


def _is_alike(first: np.dtype[Any], second: np.dtype[Any]) -> bool:
    """Courses mix integers with and without a sign."""
    return first.itemsize == second.itemsize and (first.kind == "f") == (second.kind == "f")


def _mismatch(message: str, where: Location | None) -> Refusal:
    hint = "The checks launch this kernel, so keep the parameters that the starter code has."
    return Refusal(Finding(code=Code.ARGUMENT_MISMATCH, message=message, hint=hint).at(where))


@cache
def _kernels(library: Path) -> dict[str, _Kernel]:
    """By name, with any template arguments and no spaces. The last namespace's name will do too."""
    listed = (
        commands.said_by("nm", "--defined-only", *o, str(library)) for o in (("-p",), ("-pC",))
    )
    raw, plain = ([line.split(" ", 2) for line in text.splitlines()] for text in listed)
    offsets = {symbol: int(offset, 16) for offset, _, symbol in raw}
    spelt = {symbol: text for (*_, symbol), (*_, text) in zip(raw, plain, strict=True)}
    kernels = {}
    for text in spelt.values():
        if not (stub := re.fullmatch(rf"{_STUB}(\w+)\((.*)\)", text)):
            continue
        # The stub's name does not show whether the kernel is static, or extern "C".
        size = re.match(r"_ZL?(\d+)", stub[1])
        bare = stub[1][size.end() :][: int(size[1])] if size else ""
        symbols = (stub[1], stub[1].replace("_Z", "_ZL", 1), bare)
        if symbol := next((symbol for symbol in symbols if symbol in offsets), None):
            name = re.sub(r"^void |\([^()]*\)$|\(anonymous namespace\)::", "", spelt[symbol])
            types = [each.strip().removesuffix("&") for each in stub[2].split(",") if each]
            name = "".join(name.split())
            for key in (name, re.sub(r"^(\w+::)+", "", name)):
                kernels[key] = _Kernel(offsets[symbol], types)
    return kernels
