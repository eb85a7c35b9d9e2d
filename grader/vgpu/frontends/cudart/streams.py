"""Streams, events and waits, under the runtime's names."""

import ctypes

from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.frontends.cudart.calls import Error, Int, store

_NON_BLOCKING = 1
_DISABLE_TIMING = 2


class Streams:
    def __init__(self, gpu: VirtualGpu) -> None:
        self._streams = gpu.streams

    def cudaDeviceSynchronize(self) -> None:
        self._streams.synchronise_all()

    cudaThreadSynchronize = cudaDeviceReset = cudaThreadExit = cudaDeviceSynchronize

    def cudaStreamCreate(self, place: int) -> None:
        self.cudaStreamCreateWithFlags(place, 0)

    def cudaStreamCreateWithFlags(self, place: int, flags: Int) -> None:
        store(place, self._streams.create(blocking=not flags & _NON_BLOCKING))

    cudaStreamCreateWithPriority = cudaStreamCreateWithFlags

    def cudaStreamDestroy(self, stream: int) -> None:
        self._streams.destroy(stream)

    def cudaStreamSynchronize(self, stream: int) -> None:
        self._streams.synchronise(self._streams.number(stream))

    def cudaStreamQuery(self, stream: int) -> int:
        return _readiness(self._streams.query(self._streams.number(stream)))

    def cudaStreamWaitEvent(self, stream: int, event: int) -> None:
        self._streams.wait_for_event(self._streams.number(stream), event)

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
        store(place, self._streams.create_event(timed=not flags & _DISABLE_TIMING))

    def cudaEventDestroy(self, event: int) -> None:
        self._streams.destroy_event(event)

    def cudaEventRecord(self, event: int, stream: int) -> None:
        self._streams.record(event, self._streams.number(stream))

    cudaEventRecordWithFlags = cudaEventRecord

    def cudaEventSynchronize(self, event: int) -> None:
        self._streams.synchronise_event(event)

    def cudaEventQuery(self, event: int) -> int:
        return _readiness(self._streams.query_event(event))

    def cudaEventElapsedTime(self, place: int, start: int, end: int) -> None:
        store(place, self._streams.elapsed_ms(start, end), ctypes.c_float)


def _readiness(is_ready: bool) -> Error:
    return Error.Success if is_ready else Error.NotReady
