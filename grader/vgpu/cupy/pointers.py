"""Addresses as CuPy shows them, and copies between them.

CUDA gives pinned memory one address for host and device. Ours differ, so a program sees the
host's, and it is translated on the way to the virtual GPU.
"""

import ctypes
import operator
from typing import Any

import numpy as np

from grader.model.finding import Finding
from grader.vgpu.cupy import streams
from grader.vgpu.cupy.session import checking_input, session
from grader.vgpu.driver.memory import Allocation, Bytes
from grader.vgpu.errors import DeviceError

_LOWEST_HOST_ADDRESS = 1 << 16


def shown_address(allocation: Allocation) -> int:
    return allocation.address if allocation.host is None else int(allocation.host.ctypes.data)


def locate(pointer: int) -> tuple[Allocation, int] | None:
    """The allocation that a kernel would reach through this address, and the offset in it."""
    memory = session.gpu.memory
    if not _LOWEST_HOST_ADDRESS <= pointer < 1 << 63:
        return None
    if allocation := memory.owner(pointer):
        return allocation, pointer - allocation.address
    span = memory.host_span(host_bytes(pointer, 1))
    return (span.allocation, span.offset) if span else None


def device_address(pointer: int) -> int:
    place = locate(pointer)
    return place[0].address + place[1] if place else pointer


def unreachable(what: str) -> Finding:
    return Finding(
        code="argument-mismatch",
        message=f"{what} is neither device memory nor pinned host memory.",
        hint="The GPU cannot reach an ordinary NumPy array, or memory that has been freed. "
        "Is the object that owns this memory still alive?",
    )


def as_integer(value: Any) -> int:
    with checking_input():
        return operator.index((value.value or 0) if isinstance(value, ctypes.c_void_p) else value)


def host_bytes(pointer: int, nbytes: int) -> Bytes:
    return np.asarray((ctypes.c_uint8 * nbytes).from_address(pointer), np.uint8)


def copy(target: int, source: int, nbytes: int, stream: int, *, waits: bool) -> None:
    """cudaMemcpy: the two addresses say which way it goes."""
    gpu = session.gpu
    if nbytes <= 0:
        return
    to_device, from_device = _is_on_device(target), _is_on_device(source)
    if to_device and from_device:
        gpu.copy(device_address(target), device_address(source), nbytes, stream)
    elif to_device:
        gpu.upload(device_address(target), _reached(source, nbytes), stream, waits=waits)
    elif from_device:
        gpu.download(_reached(target, nbytes), device_address(source), stream, waits=waits)
    else:  # mapped memory is the host's own, so nothing crosses the bus
        streams.wait_for(stream)
        _reached(target, nbytes)[:] = _reached(source, nbytes)


def _is_on_device(pointer: int) -> bool:
    place = locate(pointer)
    return place is not None and place[0].kind in ("device", "managed")


def _reached(pointer: int, nbytes: int) -> Bytes:
    if place := locate(pointer):
        pointer = shown_address(place[0]) + place[1]
    elif not _LOWEST_HOST_ADDRESS <= pointer < 1 << 47:
        message = "A copy uses memory that is not allocated, or that has been freed."
        raise DeviceError(Finding(code="out-of-bounds", message=message))
    return host_bytes(pointer, nbytes)
