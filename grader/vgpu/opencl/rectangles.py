"""Copies of a box of bytes. Each is one copy on the timeline, by way of a dense staging array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.vgpu.driver.memory import Allocation
from grader.vgpu.opencl import queues, transfers
from grader.vgpu.opencl.buffers import MemoryObjectHolder, host_bytes
from grader.vgpu.opencl.driver import converted, driver, entry, refuse, size_of
from grader.vgpu.opencl.queues import CommandQueue, Event, WaitList

Offsets = NDArray[np.int64]


@entry
def write_rectangle(
    queue: CommandQueue,
    mem: MemoryObjectHolder,
    hostbuf: Any,
    buffer_origin: Any,
    host_origin: Any,
    region: Any,
    buffer_pitches: Any = None,
    host_pitches: Any = None,
    wait_for: WaitList = None,
    is_blocking: bool = True,
) -> Event:
    host, stream = host_bytes(hostbuf), queues.stream_after(queue, wait_for)
    values = host[_box(host_origin, region, host_pitches, host.size)]
    target = _on_device(queue, mem, buffer_origin, region, buffer_pitches)
    with driver.gpu.staging(values.size) as dense:
        step = driver.gpu.upload(dense.address, values, stream, waits=bool(is_blocking))
        _move(mem.storage.allocation, target, dense, slice(None))
    return Event(queue, "WRITE_BUFFER_RECT", step)


@entry
def read_rectangle(
    queue: CommandQueue,
    mem: MemoryObjectHolder,
    hostbuf: Any,
    buffer_origin: Any,
    host_origin: Any,
    region: Any,
    buffer_pitches: Any = None,
    host_pitches: Any = None,
    wait_for: WaitList = None,
    is_blocking: bool = True,
) -> Event:
    host, stream = host_bytes(hostbuf, writable=True), queues.stream_after(queue, wait_for)
    target = _box(host_origin, region, host_pitches, host.size)
    source = _on_device(queue, mem, buffer_origin, region, buffer_pitches)
    values = np.zeros(source.size, np.uint8)
    with driver.gpu.staging(values.size) as dense:
        _move(dense, slice(None), mem.storage.allocation, source)
        step = driver.gpu.download(values, dense.address, stream, waits=True)
    host[target] = values
    return Event(queue, "READ_BUFFER_RECT", step)


@entry
def copy_rectangle(
    queue: CommandQueue,
    src: MemoryObjectHolder,
    dst: MemoryObjectHolder,
    src_origin: Any,
    dst_origin: Any,
    region: Any,
    src_pitches: Any = None,
    dst_pitches: Any = None,
    wait_for: WaitList = None,
) -> Event:
    stream = queues.stream_after(queue, wait_for)
    source = _on_device(queue, src, src_origin, region, src_pitches)
    target = _on_device(queue, dst, dst_origin, region, dst_pitches)
    with driver.gpu.staging(source.size) as dense:
        _move(dense, slice(None), src.storage.allocation, source)
        step = driver.gpu.copy(dense.address, dense.address, source.size, stream)
        _move(dst.storage.allocation, target, dense, slice(None))
    return Event(queue, "COPY_BUFFER_RECT", step)


def _move(target: Allocation, to: Offsets | slice, source: Allocation, of: Offsets | slice) -> None:
    target.data[to], target.marks[to] = source.data[of], source.marks[of]


def _on_device(queue: CommandQueue, mem: Any, origin: Any, region: Any, pitches: Any) -> Offsets:
    transfers.reach("a rectangular copy", queue, mem, 0, 0)
    mem.note_upload(None)
    return _box(origin, region, pitches, mem.size) + int(mem.offset)


def _box(origin: Any, region: Any, pitches: Any, nbytes: int) -> Offsets:
    """The offset of each byte, in the order of a dense copy."""

    def padded(values: Any, length: int, fill: int) -> list[int]:
        numbers = [size_of(value) for value in converted(list, values)]
        if len(numbers) > length:
            raise refuse("transfer", "INVALID_VALUE", "too many components")
        return numbers + [fill] * (length - len(numbers))

    (x, y, z), (width, height, depth) = padded(origin, 3, 0), padded(region, 3, 1)
    row, plane = padded(() if pitches is None else pitches, 2, 0)
    row = row or width
    plane = plane or row * height
    end = (z + depth - 1) * plane + (y + height - 1) * row + x + width
    if not width * height * depth or row < width or end > nbytes:
        raise refuse("a rectangular copy", "INVALID_VALUE", "the region does not fit its array")
    planes, rows, columns = np.ogrid[z : z + depth, y : y + height, x : x + width]
    offsets: Offsets = (planes * plane + rows * row + columns).ravel()
    return offsets
