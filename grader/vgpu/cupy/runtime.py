"""cupy.cuda.runtime: the CUDA runtime's calls, on addresses and handles."""

import sys
from collections import deque
from types import FrameType, SimpleNamespace
from typing import Any

import numpy as np

from grader.model import poison
from grader.vgpu.cupy import api, memory, pinned, pointers, streams
from grader.vgpu.cupy.device import Device, attribute, properties, require_device
from grader.vgpu.cupy.pointers import as_integer
from grader.vgpu.cupy.session import CUDARuntimeError, Refusal, entry, session
from grader.vgpu.driver.memory import Allocation, pattern_bytes

is_hip = False

_POINTER_TYPES = {"pinned": 1, "mapped": 1, "device": 2, "managed": 3}
_NO_DEVICE = -2
_DISABLE_TIMING = 2

_owned: dict[int, Any] = {}
_registered: dict[int, tuple[Allocation, object]] = {}
_events: dict[int, streams.Event] = {}
_lately_freed: deque[object] = deque(maxlen=8)  # so that a late read sees poison, not a crash


def _error(name: str, text: str) -> Refusal:
    return Refusal(CUDARuntimeError(f"cudaError{name}: {text}"))


def getDeviceCount() -> int:
    return 1


def getDevice() -> int:
    return 0


def setDevice(device: int) -> None:
    require_device(device)


def getDeviceProperties(device: int) -> dict[str, Any]:
    require_device(device)
    return properties()


def deviceGetAttribute(attrib: int, device: int) -> int:
    require_device(device)
    for name, value in api.NAMES["cupy.cuda.runtime"].items():
        if name.startswith("cudaDevAttr") and value == attrib:
            return attribute(name.removeprefix("cudaDevAttr"))
    api.unsupported(f"a query of the device attribute {attrib}")


def runtimeGetVersion() -> int:
    return 13000


driverGetVersion = runtimeGetVersion


def deviceSynchronize() -> None:
    Device().synchronize()


def memGetInfo() -> tuple[int, int]:
    return Device().mem_info


def _kept(owner: Any) -> int:
    _owned[owner.ptr] = owner
    return int(owner.ptr)


def malloc(size: int) -> int:
    return _kept(memory.Memory(size))


def mallocManaged(size: int, flags: int = 1) -> int:
    return _kept(memory.ManagedMemory(size))


def hostAlloc(size: int, flags: int) -> int:
    return _kept(pinned.PinnedMemory(size))


@entry
def free(ptr: int) -> None:
    if not as_integer(ptr):
        return
    if ptr not in _owned:
        raise _error("InvalidValue", "invalid argument")
    session.gpu.synchronise()
    host = _owned.pop(ptr)._allocation.host
    if host is not None:
        host[:] = pattern_bytes(poison.UNSET, host.size)
        _lately_freed.append(host)


freeHost = free


@entry
def hostRegister(ptr: int, size: int, flags: int) -> None:
    ptr, size = as_integer(ptr), as_integer(size)
    if ptr <= 0 or size <= 0:
        raise _error("InvalidValue", "invalid argument")
    if pointers.locate(ptr) or pointers.locate(ptr + size - 1):
        raise _error("HostMemoryAlreadyRegistered", "part of this memory is already mapped")
    allocation = memory.allocate(size, "mapped", pointers.host_bytes(ptr, size))
    _registered[ptr] = allocation, _owner_of(ptr)


def _owner_of(pointer: int) -> object:
    """The program's array at this address. We go on reading it until it is unregistered."""
    frame: FrameType | None = sys._getframe()
    while frame:
        for value in list(frame.f_locals.values()):
            if isinstance(value, np.ndarray) and 0 <= pointer - value.ctypes.data < value.nbytes:
                return value
        frame = frame.f_back
    return None


@entry
def hostUnregister(ptr: int) -> None:
    if as_integer(ptr) not in _registered:
        raise _error("HostMemoryNotRegistered", "this is no registered memory")
    session.gpu.synchronise()
    session.gpu.free(_registered.pop(ptr)[0])


@entry
def pointerGetAttributes(ptr: int) -> SimpleNamespace:
    place = pointers.locate(as_integer(ptr))
    if place is None:
        return SimpleNamespace(device=_NO_DEVICE, devicePointer=0, hostPointer=ptr, type=0)
    host_pointer = 0 if place[0].host is None else ptr
    kind = _POINTER_TYPES[place[0].kind]
    return SimpleNamespace(device=0, devicePointer=ptr, hostPointer=host_pointer, type=kind)


@entry
def memcpy(dst: int, src: int, size: int, kind: int) -> None:
    pointers.copy(as_integer(dst), as_integer(src), as_integer(size), 0, waits=True)


@entry
def memcpyAsync(dst: int, src: int, size: int, kind: int, stream: int) -> None:
    number = streams.numbered(as_integer(stream))
    pointers.copy(as_integer(dst), as_integer(src), as_integer(size), number, waits=False)


def memset(ptr: int, value: int, size: int) -> None:
    memsetAsync(ptr, value, size, 0)


def memsetAsync(ptr: int, value: int, size: int, stream: int) -> None:
    pointer = memory.MemoryPointer(memory.UnownedMemory(ptr, size, None), 0)
    pointer.memset_async(value, size, streams.ExternalStream(stream))


def memPrefetchAsync(devPtr: int, count: int, dstDevice: int, stream: int) -> None:
    """Changes only speed."""


def streamCreateWithFlags(flags: int) -> int:
    return streams.Stream(non_blocking=bool(flags)).ptr


def streamCreate() -> int:
    return streamCreateWithFlags(0)


def streamDestroy(stream: int) -> None:
    pass


def streamSynchronize(stream: int) -> None:
    streams.ExternalStream(stream).synchronize()


def streamWaitEvent(stream: int, event: int, flags: int = 0) -> None:
    streams.ExternalStream(stream).wait_event(_event(event))


def eventCreateWithFlags(flags: int) -> int:
    event = streams.Event(disable_timing=bool(flags & _DISABLE_TIMING))
    _events[event.ptr] = event
    return event.ptr


def eventCreate() -> int:
    return eventCreateWithFlags(0)


def eventDestroy(event: int) -> None:
    _events.pop(event, None)


def eventRecord(event: int, stream: int) -> None:
    _event(event).record(streams.ExternalStream(stream))


def eventSynchronize(event: int) -> None:
    _event(event).synchronize()


def eventElapsedTime(start: int, end: int) -> float:
    return streams.get_elapsed_time(_event(start), _event(end))


def _event(handle: int) -> streams.Event:
    if handle not in streams.EVENTS:
        raise CUDARuntimeError("cudaErrorInvalidResourceHandle: invalid resource handle")
    return streams.EVENTS[handle]
