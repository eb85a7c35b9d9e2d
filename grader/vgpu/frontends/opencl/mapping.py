"""Mapping a buffer fetches its contents to the host, and unmapping sends them back."""

import math
from typing import Any, Self

import numpy as np
import pyopencl as cl

from grader.vgpu.errors import Unsupported
from grader.vgpu.frontends.opencl import arguments, queues, transfers
from grader.vgpu.frontends.opencl.buffers import MemoryObjectHolder, Storage
from grader.vgpu.frontends.opencl.driver import converted, driver, entry, refuse, size_of
from grader.vgpu.frontends.opencl.queues import CommandQueue, Event, WaitList

_Flags = cl.map_flags


class _Mapping:
    def __init__(self, queue: CommandQueue, storage: Storage, offset: int, nbytes: int) -> None:
        self.queue, self.storage = queue, storage
        self.span = driver.gpu.memory.span(storage.allocation.address + offset, nbytes)
        self.host = storage.host_part(offset, nbytes)
        self.key = object()

    def end(self, queue: CommandQueue, wait_for: WaitList) -> Event:
        storage, stream = self.storage, queues.stream_after(queue, wait_for)
        _, held_at_first = storage.maps.pop(self.key)
        if held_at_first is None:
            return queues.instant(queue, "UNMAP_MEM_OBJECT")
        if storage.has_unsent_data and self.host.size < storage.allocation.data.size:
            return queues.instant(queue, "UNMAP_MEM_OBJECT")  # it will go with the rest
        storage.is_blank = storage.has_unsent_data = False
        step = driver.gpu.transfers.copy(self.span, self.host, stream, waits=False)
        return Event(queue, "UNMAP_MEM_OBJECT", storage.own(step))

    def drop(self) -> None:
        if self.key not in self.storage.maps:
            return
        if driver.gpu.locator.here():
            self.end(self.queue, None)
        else:  # it outlived the call, and a copy now would count against another
            del self.storage.maps[self.key]


class MemoryMap:
    """The `base` of a mapped array."""

    def __init__(self, mapping: _Mapping, array: Any) -> None:
        self._mapping = mapping
        self._array = array
        self.__array_interface__ = array.__array_interface__

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.release()

    def __del__(self) -> None:
        driver.soon(self._mapping.drop)

    @entry
    def release(self, queue: CommandQueue | None = None, wait_for: WaitList = None) -> Event:
        if self._mapping.key not in self._mapping.storage.maps:
            raise refuse("clEnqueueUnmapMemObject", "INVALID_VALUE", "it is not mapped any more")
        return self._mapping.end(queue or self._mapping.queue, wait_for)


@entry
def enqueue_map_buffer(
    queue: CommandQueue,
    buf: MemoryObjectHolder,
    flags: int,
    offset: int,
    shape: Any,
    dtype: Any,
    order: Any = "C",
    strides: Any = None,
    wait_for: WaitList = None,
    is_blocking: bool = True,
) -> tuple[Any, Event]:
    stream, dtype = queues.stream_after(queue, wait_for), converted(np.dtype, dtype)
    shape = [size_of(extent) for extent in (shape if np.iterable(shape) else [shape])]
    nbytes = math.prod(shape) * dtype.itemsize
    transfers.check_range(
        "clEnqueueMapBuffer", queue, buf, offset, nbytes, cl.mem_flags.HOST_NO_ACCESS
    )
    if not nbytes:
        raise refuse("clEnqueueMapBuffer", "INVALID_VALUE", "there is nothing to map")
    storage = buf.storage
    mapping = _Mapping(queue, storage, buf.offset + int(offset), nbytes)
    try:
        array = np.ndarray(shape, dtype, mapping.host, 0, strides, order)
    except ValueError:
        raise Unsupported("a mapped array with gaps between its elements") from None
    arguments.check_download(buf, array)
    is_writing = bool(size_of(flags) & ~_Flags.READ) or not flags
    if is_writing:
        buf.note_upload(None)
    if (
        storage.is_blank
        or flags & _Flags.WRITE_INVALIDATE_REGION
        or not mapping.host.flags.writeable
    ):
        event = queues.instant(queue, "MAP_BUFFER")
        if is_blocking:
            event.wait()
    else:
        # What a write will replace must be there first, so only a read can be left pending.
        waits = is_blocking or is_writing
        step = transfers.move(mapping.host, mapping.span, mapping.host, stream, waits=waits)
        event = Event(queue, "MAP_BUFFER", storage.own(step))
    storage.note_fetched()
    storage.maps[mapping.key] = (mapping.host, mapping.host.copy() if is_writing else None)
    return np.asarray(MemoryMap(mapping, array)), event
