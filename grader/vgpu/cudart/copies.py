"""Copies and fills."""

from enum import IntEnum

import numpy as np

from grader.model.finding import Finding
from grader.model.text import count
from grader.vgpu.cudart.calls import Error, Int, Refused
from grader.vgpu.cudart.kernels import Kernels
from grader.vgpu.cudart.pointers import Pointers, is_on_device
from grader.vgpu.cudart.streams import Streams
from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.driver.memory import Bytes, Span
from grader.vgpu.errors import DeviceError
from grader.vgpu.runtime import layout
from grader.vgpu.sites import MARK_HOST

_ORDER_HINT = "The target comes first and the source second, as in an assignment."


class Kind(IntEnum):
    HostToHost = 0
    HostToDevice = 1
    DeviceToHost = 2
    DeviceToDevice = 3
    Default = 4


class Copies:
    """Methods have the runtime's names."""

    def __init__(
        self, gpu: VirtualGpu, pointers: Pointers, streams: Streams, kernels: Kernels
    ) -> None:
        self._gpu = gpu
        self._pointers = pointers
        self._streams = streams
        self._kernels = kernels

    def cudaMemcpy(self, target: int, source: int, nbytes: int, kind: Int) -> None:
        self._copy(target, source, nbytes, kind, None)

    def cudaMemcpyAsync(
        self, target: int, source: int, nbytes: int, kind: Int, stream: int
    ) -> None:
        self._copy(target, source, nbytes, kind, stream)

    def cudaMemcpyToSymbol(
        self, symbol: int, source: int, nbytes: int, offset: int, kind: Int
    ) -> None:
        self._copy(self._kernels.address_of(symbol) + offset, source, nbytes, kind, None)

    def cudaMemcpyToSymbolAsync(
        self, symbol: int, source: int, nbytes: int, offset: int, kind: Int, stream: int
    ) -> None:
        self._copy(self._kernels.address_of(symbol) + offset, source, nbytes, kind, stream)

    def cudaMemcpyFromSymbol(
        self, target: int, symbol: int, nbytes: int, offset: int, kind: Int
    ) -> None:
        self._copy(target, self._kernels.address_of(symbol) + offset, nbytes, kind, None)

    def cudaMemcpyFromSymbolAsync(
        self, target: int, symbol: int, nbytes: int, offset: int, kind: Int, stream: int
    ) -> None:
        self._copy(target, self._kernels.address_of(symbol) + offset, nbytes, kind, stream)

    def cudaMemcpy2D(
        self, target: int, to_pitch: int, source: int, pitch: int, width: int, rows: int, kind: Int
    ) -> None:
        self._copy_rows((target, to_pitch), (source, pitch), width, rows, kind, None)

    def cudaMemcpy2DAsync(
        self,
        target: int,
        to_pitch: int,
        source: int,
        pitch: int,
        width: int,
        rows: int,
        kind: Int,
        stream: int,
    ) -> None:
        self._copy_rows((target, to_pitch), (source, pitch), width, rows, kind, stream)

    def cudaMemset(self, target: int, byte: Int, nbytes: int) -> None:
        self.cudaMemsetAsync(target, byte, nbytes, 0)
        span = self._pointers.shared(target)
        if span and span.allocation.kind != "managed":  # the real one waits for pinned memory
            self._streams.cudaStreamSynchronize(0)

    def cudaMemsetAsync(self, target: int, byte: Int, nbytes: int, stream: int) -> None:
        if nbytes:
            address = self._pointers.for_device(target)
            self._span(address, nbytes)
            self._gpu.fill(address, byte % 256, nbytes, self._streams.number(stream))

    def cudaMemset2D(self, target: int, pitch: int, byte: Int, width: int, rows: int) -> None:
        self.cudaMemset2DAsync(target, pitch, byte, width, rows, 0)

    def cudaMemset2DAsync(
        self, target: int, pitch: int, byte: Int, width: int, rows: int, stream: int
    ) -> None:
        if width * rows:
            data, marks = self._rows(self._pointers.for_device(target), pitch, width, rows)
            with self._gpu.staging(width * rows) as dense:
                self.cudaMemsetAsync(dense.address, byte, width * rows, stream)
            data[:], marks[:] = byte % 256, MARK_HOST

    def _copy(self, target: int, source: int, nbytes: int, kind: int, stream: int | None) -> None:
        """With no stream, the host waits."""
        if not nbytes:
            return
        given = target, source
        target, source = self._ends(*given, kind)
        gpu, number, on_host = self._gpu, self._streams.number(stream or 0), self._pointers.on_host
        for address in filter(is_on_device, (target, source)):
            self._span(address, nbytes)
        if is_on_device(target) and is_on_device(source):
            gpu.copy(target, source, nbytes, number)
        elif is_on_device(target):
            gpu.upload(target, on_host(source, nbytes), number, waits=stream is None)
        elif is_on_device(source):
            gpu.download(on_host(target, nbytes), source, number, waits=stream is None)
        else:
            self._streams.cudaStreamSynchronize(stream or 0)
            on_host(target, nbytes)[:] = on_host(source, nbytes)
        self._await_managed(given, kind, stream)

    def _copy_rows(
        self,
        to: tuple[int, int],
        of: tuple[int, int],
        width: int,
        rows: int,
        kind: int,
        stream: int | None,
    ) -> None:
        """Each end is a pointer and a pitch. It counts as one copy, between dense arrays."""
        if width > min(to[1], of[1]):
            raise Refused(Error.InvalidPitchValue, "The width is larger than a pitch.")
        if to[1] == of[1] == width or rows <= 1 or not width:
            return self._copy(to[0], of[0], width * rows, kind, stream)
        target, source = self._ends(to[0], of[0], kind)
        if not is_on_device(target):
            self._streams.cudaStreamSynchronize(stream or 0)
        written = self._rows(target, to[1], width, rows)
        read = self._rows(source, of[1], width, rows)
        with self._gpu.staging(width * rows) as dense:
            on_host = np.empty(width * rows, np.uint8)
            sides = {True: (dense.data, dense.marks), False: (on_host,)}
            for flat, rectangle in zip(sides[is_on_device(source)], read, strict=True):
                flat[:] = rectangle.ravel()
            ends = (
                dense.address if is_on_device(p) else on_host.ctypes.data for p in (target, source)
            )
            self._copy(next(ends), next(ends), width * rows, Kind.Default, stream)
            for flat, rectangle in zip(sides[is_on_device(target)], written, strict=True):
                rectangle[:] = flat.reshape(rows, width)
        self._await_managed((to[0], of[0]), kind, stream)

    def _await_managed(self, ends: tuple[int, int], kind: int, stream: int | None) -> None:
        """Nothing says that such a copy is the device's alone, so the host may expect it done."""
        if stream is None and kind == Kind.Default and any(map(self._is_managed, ends)):
            self._streams.cudaStreamSynchronize(0)

    def _is_managed(self, pointer: int) -> bool:
        span = self._pointers.shared(pointer)
        return span is not None and span.allocation.kind == "managed"

    def _rows(self, address: int, pitch: int, width: int, rows: int) -> list[Bytes]:
        """The data, and on the device also its marks."""
        nbytes = pitch * (rows - 1) + width
        if is_on_device(address):
            span = self._span(address, nbytes)
            arrays = [span.data, span.marks]
        else:
            arrays = [self._pointers.on_host(address, nbytes)]
        return [np.lib.stride_tricks.as_strided(a, (rows, width), (pitch, 1)) for a in arrays]

    def _ends(self, target: int, source: int, kind: int) -> tuple[int, int]:
        """Managed memory counts as the device's unless the direction gives it to the host."""
        if kind not in list(Kind):
            raise Refused(Error.InvalidMemcpyDirection, "That is no direction.")
        name = f"cudaMemcpy{Kind(kind).name}"
        claims = name.endswith("ToDevice"), name.startswith("cudaMemcpyDevice")
        ends = []
        for role, pointer, is_claimed in zip(
            ("target", "source"), (target, source), claims, strict=True
        ):
            span = self._pointers.shared(pointer)
            if is_claimed and not (span or is_on_device(pointer)):
                what = "a pointer to host memory" if pointer else "a null pointer"
                reason = f"The direction is {name}, but the {role} is {what}."
                raise Refused(Error.InvalidValue, reason, _ORDER_HINT if pointer else "")
            is_managed = (is_claimed or kind == Kind.Default) and self._is_managed(pointer)
            ends.append(self._pointers.for_device(pointer) if is_managed else pointer)
        return ends[0], ends[1]

    def _span(self, address: int, nbytes: int) -> Span:
        if not (allocation := self._gpu.memory.owner(address)):
            what = "has been freed" if is_on_device(address) else "is not on the device"
            raise Refused(Error.InvalidValue, f"The memory at that pointer {what}.")
        offset = layout.split(address)[1]
        if not 0 <= offset <= allocation.data.size - nbytes:
            start = f" from byte {offset:,}" if offset else ""
            finding = Finding(
                code="out-of-bounds",
                message=f"This uses {count(nbytes, 'byte')}{start} "
                f"of a device array that has {allocation.data.size:,}. So it does nothing.",
                hint="Sizes are in bytes, both here and in cudaMalloc.",
            )
            raise DeviceError(finding)
        return Span(allocation, offset, nbytes)
