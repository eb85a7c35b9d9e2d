"""A launch's arguments: which PyCUDA takes, and how they reach the kernel's parameters.

PyCUDA lays them out as the fields of one struct, by their own types, and the kernel reads that
struct by its types. So one number of the wrong width can shift all that follow.
"""

import re
import struct
from typing import Any

import numpy as np

from grader.model.codes import Code
from grader.model.text import count
from grader.vgpu.frontends.cupy import arguments, pointers
from grader.vgpu.frontends.cupy.array import DTYPE_LETTERS, ndarray
from grader.vgpu.frontends.cupy.memory import MemoryPointer, UnownedMemory
from grader.vgpu.frontends.cupy.session import Refusal, checking_input, session, unsupported_type
from grader.vgpu.frontends.pycuda import transfers
from grader.vgpu.frontends.pycuda.array import GPUArray
from grader.vgpu.frontends.pycuda.errors import LogicError, refusal
from grader.vgpu.frontends.pycuda.memory import DeviceAllocation, ManagedAllocation, mem_alloc

_NUMPY_LETTERS = {"P": "L", "N": "L", "n": "l", "c": "S1"}


class ArgumentHandler:
    def __init__(self, ary: Any) -> None:
        self.array = ary
        self.dev_alloc: DeviceAllocation | None = None

    def get_device_alloc(self) -> DeviceAllocation:
        if self.dev_alloc is None:
            self.dev_alloc = mem_alloc(self.array.nbytes)
        return self.dev_alloc

    def pre_call(self, stream: Any) -> None:
        pass


class In(ArgumentHandler):
    def pre_call(self, stream: Any) -> None:
        transfers.memcpy_htod(self.get_device_alloc(), self.array)


class Out(ArgumentHandler):
    def post_call(self, stream: Any) -> None:
        transfers.memcpy_dtoh(self.array, self.get_device_alloc())


class InOut(In, Out):
    pass


def pointing_at(memory: Any, dtype: np.dtype[Any] | None = None) -> Any:
    """An address, as an array if the type of its cells is known, so that this can be checked."""
    if isinstance(memory, DeviceAllocation):
        dtype, memory.uploaded = memory.uploaded if dtype is None else dtype, None
    pointer = 0 if memory is None else int(memory)
    if not pointers.locate(pointer):
        return np.uint64(pointer % 2**64)
    is_known = dtype is not None and dtype.char in DTYPE_LETTERS
    start = MemoryPointer(UnownedMemory(pointer, 0, memory), 0)
    return _Pointer(start, dtype if is_known else np.uint8)


class _Pointer(ndarray):
    """An array of no cells that still knows where it starts."""

    def __init__(self, start: MemoryPointer, dtype: Any) -> None:
        super().__init__(0, dtype, start)
        self._start = session.gpu.memory.for_device(start.ptr)

    @property
    def _address(self) -> int:
        return self._start


def converted(value: Any, index: int) -> Any:
    """An argument of a direct call, which converts no Python number."""
    if isinstance(value, np.float16):
        raise Refusal(struct.error("bad char in struct format"))
    if isinstance(value, np.number | np.void):
        return value
    if isinstance(value, DeviceAllocation):
        return pointing_at(value)
    if isinstance(value, GPUArray):
        return pointing_at(value.gpudata, value.dtype)
    if isinstance(value, ArgumentHandler):
        if not hasattr(value.array, "nbytes"):
            kind = type(value.array).__name__
            raise Refusal(TypeError(f"could not determine array length of a {kind}"))
        return pointing_at(value.get_device_alloc(), getattr(value.array, "dtype", None))
    if isinstance(value, np.ndarray):
        if isinstance(value.base, ManagedAllocation):
            return pointing_at(value.base, value.dtype)
        if not value.flags.c_contiguous:
            raise Refusal(ValueError("ndarray is not C-contiguous"))
        return value
    if interface := getattr(value, "__cuda_array_interface__", None):
        return pointing_at(interface["data"][0], np.dtype(interface["typestr"]))
    if hasattr(value, "gpudata"):
        with checking_input():
            return pointing_at(int(value.gpudata))
    error = TypeError(f"invalid type on parameter #{index} (0-based): {type(value).__name__}")
    hint = "PyCUDA takes NumPy's numbers only: np.int32(n), np.float32(x), or np.intp(address)."
    raise refusal(error, hint, Code.ARGUMENT_MISMATCH)


def as_prepared(letters: str, values: tuple[Any, ...]) -> list[Any]:
    """The arguments of a prepared call, converted as its format of the module `struct` says."""
    fields = []
    for repeats, letter in re.findall(r"(\d*)([^\d\s@])", letters):
        fields += [repeats + letter] if letter == "s" else [letter] * int(repeats or 1)
    if len(fields) != len(values):
        error = struct.error(f"pack requires exactly {len(fields)} arguments")
        raise refusal(error, "Give one argument for each type that `prepare` was given.")
    return [as_field(field, value) for field, value in zip(fields, values, strict=True)]


def as_field(field: str, value: Any) -> Any:
    with checking_input():
        if field in "FD":
            return np.dtype(field).type(value)
        try:
            packed = struct.pack(field, bytes(memoryview(value)) if field[-1] == "s" else value)
        except struct.error as error:
            hint = "An integer takes no float, and a pointer takes a GPUArray's .gpudata."
            raise refusal(error, hint) from None
        dtype = f"V{len(packed)}" if field[-1] == "s" else _NUMPY_LETTERS.get(field, field)
        number = np.frombuffer(packed, dtype)[0]
    return pointing_at(value) if field == "P" else number


class Arguments(arguments.Arguments):
    def laid_out(self) -> list[bytes]:
        """Each parameter's bytes. A mismatch is reported, and the launch goes on."""
        own, slots = self.packed(), self.parameters
        if len(self.values) > len(self.parameters):
            self._report(
                f"{self.kernel} has {count(len(self.parameters), 'parameter')}, "
                f"and got {count(len(self.values), 'argument')}.",
                "A driver may refuse such a launch as needing too many resources.",
            )
        widths = [8 if isinstance(value, ndarray) else value.nbytes for value in self.values]
        if widths[: len(slots)] == [slot.nbytes for slot in slots]:
            return own
        buffer, seen, offset = b"", [], 0
        for value in self.values:
            buffer += bytes(-len(buffer) % _alignment(value))
            buffer += arguments.bytes_of(value)
        for slot in slots:
            offset += -offset % _slot_alignment(slot)
            seen.append(buffer[offset : offset + slot.nbytes].ljust(slot.nbytes, b"\0"))
            offset += slot.nbytes
        if seen != own:
            self._report_shift(widths)
        return seen

    def _report_shift(self, widths: list[int]) -> None:
        for parameter, width in zip(self.parameters, widths, strict=False):
            if width != parameter.nbytes:
                self._report(
                    f"{parameter.name} of {self.kernel} takes {count(parameter.nbytes, 'byte')}, "
                    f"but got {width}. That shifts the arguments after it.",
                    f"Pass np.{parameter.part}(...)." if parameter.part else "",
                )
                return

    def _prepared(self, value: Any, index: int) -> Any:
        """A NumPy array is passed by value, which suits only a number or a struct."""
        if not isinstance(value, np.ndarray):
            return value
        if index < len(self.parameters) and self.parameters[index].is_pointer:
            error = LogicError(f"{self.parameters[index].name} of {self.kernel} got a NumPy array.")
            hint = (
                "PyCUDA copies an array only inside In, Out or InOut. Otherwise pass device "
                "memory, or np.intp(array.base.get_device_pointer()) for page-locked memory."
            )
            raise refusal(error, hint, Code.ARGUMENT_MISMATCH)
        if not value.nbytes or value.dtype.hasobject:
            raise unsupported_type(value)
        return value.reshape(())[()] if value.size == 1 else np.void(value.tobytes())


def _alignment(value: Any) -> int:
    if isinstance(value, ndarray):
        return 8
    return 1 if isinstance(value, np.void) else int(value.dtype.alignment)


def _slot_alignment(slot: arguments.Parameter) -> int:
    """For a struct, a guess."""
    return min(slot.nbytes & -slot.nbytes, 16 if slot.part else 8)
