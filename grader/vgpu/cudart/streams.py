"""Streams, events and waits."""

import ctypes
import itertools

from grader.vgpu.cudart.calls import Error, Int, Refused, store
from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.driver.timeline import DEFAULT_STREAM, Point, Step

_LEGACY, _PER_THREAD = 1, 2
_NON_BLOCKING = 1
_DISABLE_TIMING = 2
_FIRST_EVENT = 1 << 20  # far from the streams, so that one cannot pass for the other


class Streams:
    """Methods have the runtime's names."""

    def __init__(self, gpu: VirtualGpu) -> None:
        self._gpu = gpu
        self._numbers = {0: DEFAULT_STREAM, _LEGACY: DEFAULT_STREAM}
        self._numbers[_PER_THREAD] = gpu.timeline.new_stream()
        self._handles = itertools.count(_FIRST_EVENT)
        self._events: dict[int, Step | None] = {}
        self._polled: set[tuple[int, int]] = set()  # operations, by stream and number
        self._untimed: set[int] = set()

    def number(self, stream: int) -> int:
        if stream not in self._numbers:
            reason = "The stream was never created, or has been destroyed."
            raise Refused(Error.InvalidResourceHandle, reason)
        return self._numbers[stream]

    def cudaDeviceSynchronize(self) -> None:
        self._gpu.synchronise()

    cudaThreadSynchronize = cudaDeviceReset = cudaThreadExit = cudaDeviceSynchronize

    def cudaStreamCreate(self, place: int) -> None:
        self.cudaStreamCreateWithFlags(place, 0)

    def cudaStreamCreateWithFlags(self, place: int, flags: Int) -> None:
        stream = self._gpu.timeline.new_stream(blocking=not flags & _NON_BLOCKING)
        store(place, stream)
        self._numbers[stream] = stream

    cudaStreamCreateWithPriority = cudaStreamCreateWithFlags

    def cudaStreamDestroy(self, stream: int) -> None:
        if stream <= _PER_THREAD or self._numbers.pop(stream, None) is None:
            raise Refused(Error.InvalidResourceHandle, "There is no such stream.", is_harmless=True)

    def cudaStreamSynchronize(self, stream: int) -> None:
        self._gpu.wait(self._gpu.timeline.end_of_stream(self.number(stream)))

    def cudaStreamQuery(self, stream: int) -> int:
        return self._poll(self._gpu.timeline.end_of_stream(self.number(stream)))

    def cudaStreamWaitEvent(self, stream: int, event: int) -> None:
        if step := self._recorded(event):
            self._gpu.timeline.make_stream_wait(self.number(stream), step.end)

    def cudaLaunchHostFunc(self, stream: int, function: int, data: int) -> None:
        """It may tell the host that the stream has finished, so it counts as a wait."""
        self.cudaStreamSynchronize(stream)
        ctypes.CFUNCTYPE(None, ctypes.c_uint64)(function)(data)

    def cudaStreamAddCallback(self, stream: int, function: int, data: int) -> None:
        self.cudaStreamSynchronize(stream)
        ctypes.CFUNCTYPE(None, *[ctypes.c_uint64] * 3)(function)(stream, 0, data)

    def cudaEventCreate(self, place: int) -> None:
        self.cudaEventCreateWithFlags(place, 0)

    def cudaEventCreateWithFlags(self, place: int, flags: Int) -> None:
        event = next(self._handles)
        store(place, event)
        self._events[event] = None
        if flags & _DISABLE_TIMING:
            self._untimed.add(event)

    def cudaEventDestroy(self, event: int) -> None:
        if event not in self._events:
            raise Refused(Error.InvalidResourceHandle, "There is no such event.", is_harmless=True)
        del self._events[event]

    def cudaEventRecord(self, event: int, stream: int) -> None:
        self._recorded(event)
        self._events[event] = self._gpu.record(self.number(stream))

    cudaEventRecordWithFlags = cudaEventRecord

    def cudaEventSynchronize(self, event: int) -> None:
        if step := self._recorded(event):
            self._gpu.wait(step.end)

    def cudaEventQuery(self, event: int) -> int:
        step = self._recorded(event)
        return self._poll(step.end) if step else Error.Success

    def cudaEventElapsedTime(self, place: int, start: int, end: int) -> None:
        first, second = self._recorded(start), self._recorded(end)
        if not (first and second):
            raise Refused(Error.InvalidResourceHandle, "One of the events was never recorded.")
        if {start, end} & self._untimed:
            raise Refused(Error.InvalidResourceHandle, "One of the events has timing switched off.")
        store(place, self._gpu.elapsed_ms(first, second), ctypes.c_float)

    def _poll(self, point: Point) -> Error:
        """Unfinished work is not ready the first time. A second look waits, so that loops end."""
        host = self._gpu.timeline.host
        pending = frozenset(item for item in point.done.items() if not host.knows(*item))
        if pending - self._polled:
            self._polled |= pending
            return Error.NotReady
        self._gpu.wait(point)
        return Error.Success

    def _recorded(self, event: int) -> Step | None:
        if event not in self._events:
            reason = "The event was never created, or has been destroyed."
            hint = "Declaring a cudaEvent_t does not make one. That takes cudaEventCreate."
            raise Refused(Error.InvalidResourceHandle, reason, hint)
        return self._events[event]
