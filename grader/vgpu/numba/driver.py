"""The CUDA driver calls that numba-cuda makes, answered by the virtual GPU."""

import ctypes
import itertools
from types import SimpleNamespace
from typing import Any

import numpy as np
from cuda.bindings import driver as binding
from numba.cuda.cudadrv.driver import CudaAPIError

from grader.vgpu import card
from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.driver.memory import Allocation, Bytes
from grader.vgpu.driver.timeline import DEFAULT_STREAM, Step
from grader.vgpu.errors import Unsupported

_CONTEXT = 1
_LEGACY_STREAM = 1


def stream_number(handle: Any) -> int:
    return DEFAULT_STREAM if int(handle) == _LEGACY_STREAM else int(handle)


def host_bytes(pointer: Any, nbytes: int) -> Bytes:
    return np.asarray((ctypes.c_uint8 * nbytes).from_address(int(pointer)), np.uint8)


def _refusal(function: str, error: str) -> Exception:
    code = getattr(binding.CUresult, f"CUDA_ERROR_{error}")
    refusal: Exception = CudaAPIError(code, f"Call to {function} results in {code.name}")
    return refusal


class Driver:
    """Methods have the driver's names, and return what numba-cuda's wrappers return."""

    def __init__(self, gpu: VirtualGpu) -> None:
        self._gpu = gpu
        self._handles = itertools.count(1)
        self._contexts: list[int] = []
        self._on_host: dict[int, Allocation] = {}
        self._events: dict[int, Step] = {}
        self._untimed_events: set[int] = set()

    def device(self, number: int) -> SimpleNamespace:
        """Stands in for cuda.core's Device."""
        return SimpleNamespace(
            device_id=number,
            compute_capability=card.COMPUTE_CAPABILITY,
            name=card.NAME,
            uuid="00000000-0000-0000-0000-000000000000",
            context=SimpleNamespace(handle=binding.CUcontext(_CONTEXT)),
            set_current=lambda: None,
        )

    def ignore(self, *arguments: object) -> None:
        """For calls that change nothing here."""

    cuProfilerStart = cuProfilerStop = cuStreamDestroy = ignore
    cuDevicePrimaryCtxRelease = cuDevicePrimaryCtxReset = ignore

    def cuDriverGetVersion(self) -> int:
        return 13000

    def cuDeviceGetCount(self) -> int:
        return 1

    def cuDeviceGetAttribute(self, attribute: Any, device: int) -> int:
        name = attribute.name.removeprefix("CU_DEVICE_ATTRIBUTE_")
        if name not in card.ATTRIBUTES:
            raise Unsupported(f"a query of the device attribute {name}")
        return card.ATTRIBUTES[name]

    def cuCtxGetDevice(self) -> int:
        return 0

    def cuCtxGetCurrent(self) -> Any:
        return binding.CUcontext(self._contexts[-1] if self._contexts else 0)

    def cuCtxPushCurrent(self, context: Any) -> None:
        self._contexts.append(int(context))

    def cuCtxPopCurrent(self) -> Any:
        return binding.CUcontext(self._contexts.pop())

    def cuCtxSynchronize(self) -> None:
        self._gpu.synchronise()

    def cuMemGetInfo(self) -> tuple[int, int]:
        return card.NOMINAL_BYTES - self._gpu.memory.used_bytes, card.NOMINAL_BYTES

    def cuMemAlloc(self, nbytes: int) -> Any:
        if nbytes < 1:
            raise _refusal("cuMemAlloc", "INVALID_VALUE")
        return binding.CUdeviceptr(self._gpu.allocate(nbytes, "device").address)

    def cuMemAllocManaged(self, nbytes: int, flags: int) -> Any:
        return binding.CUdeviceptr(self._gpu.allocate(max(nbytes, 4), "managed").address)

    def cuMemFree(self, pointer: Any) -> None:
        if allocation := self._gpu.memory.owner(int(pointer)):
            self._gpu.free(allocation)

    def cuMemGetAddressRange(self, pointer: Any) -> tuple[int, int]:
        if allocation := self._gpu.memory.owner(int(pointer)):
            return allocation.address, allocation.data.size
        raise _refusal("cuMemGetAddressRange", "NOT_FOUND")

    def cuPointerGetAttribute(self, attribute: Any, pointer: Any) -> Any:
        """Numba asks only for a pointer's address on the device."""
        if self._gpu.memory.owner(int(pointer)):
            return pointer
        if span := self._gpu.memory.host_span(host_bytes(pointer, 1)):
            return binding.CUdeviceptr(span.allocation.address + span.offset)
        raise _refusal("cuPointerGetAttribute", "INVALID_VALUE")

    def cuOccupancyMaxActiveBlocksPerMultiprocessor(
        self, function: Any, threads: int, shared_bytes: int, flags: int = 0
    ) -> int:
        static = function.program.static_bytes("shared")
        return card.blocks_per_multiprocessor(threads, shared_bytes + static)

    cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags = (
        cuOccupancyMaxActiveBlocksPerMultiprocessor
    )

    def cuMemHostAlloc(self, nbytes: int, flags: int) -> int:
        is_mapped = flags & binding.CU_MEMHOSTALLOC_DEVICEMAP
        allocation = self._gpu.allocate(max(nbytes, 4), "mapped" if is_mapped else "pinned")
        pointer = self.host_pointer(allocation.address)
        self._on_host[pointer] = allocation
        return pointer

    def cuMemFreeHost(self, pointer: int) -> None:
        self._gpu.free(self._on_host.pop(int(pointer)))

    def cuMemHostRegister(self, pointer: int, nbytes: int, flags: int) -> None:
        host = host_bytes(pointer, nbytes)
        if self._gpu.memory.host_span(host):
            raise _refusal("cuMemHostRegister", "HOST_MEMORY_ALREADY_REGISTERED")
        is_mapped = flags & binding.CU_MEMHOSTREGISTER_DEVICEMAP
        self._on_host[pointer] = self._gpu.allocate(
            nbytes, "mapped" if is_mapped else "pinned", host
        )

    def cuMemHostUnregister(self, pointer: int) -> None:
        self._gpu.synchronise()
        self.cuMemFreeHost(pointer)

    def cuMemHostGetDevicePointer(self, pointer: int, flags: int) -> Any:
        return binding.CUdeviceptr(self._on_host[int(pointer)].address)

    def host_pointer(self, address: int) -> int:
        allocation = self._gpu.memory.owner(address)
        assert allocation and allocation.host is not None
        return int(allocation.host.ctypes.data)

    def cuMemcpyHtoD(self, target: int, source: int, nbytes: int) -> None:
        self._gpu.upload(int(target or 0), host_bytes(source, nbytes), DEFAULT_STREAM, waits=True)

    def cuMemcpyHtoDAsync(self, target: int, source: int, nbytes: int, stream: Any) -> None:
        host = host_bytes(source, nbytes)
        self._gpu.upload(int(target or 0), host, stream_number(stream), waits=False)

    def cuMemcpyDtoH(self, target: int, source: int, nbytes: int) -> None:
        self._gpu.download(host_bytes(target, nbytes), int(source or 0), DEFAULT_STREAM, waits=True)

    def cuMemcpyDtoHAsync(self, target: int, source: int, nbytes: int, stream: Any) -> None:
        host = host_bytes(target, nbytes)
        self._gpu.download(host, int(source or 0), stream_number(stream), waits=False)

    def cuMemcpyDtoD(self, target: int, source: int, nbytes: int, stream: Any = 0) -> None:
        self._gpu.copy(int(target or 0), int(source or 0), nbytes, stream_number(stream))

    def cuMemsetD8(self, target: Any, byte: int, nbytes: int, stream: Any = 0) -> None:
        self._gpu.fill(int(target or 0), byte % 256, nbytes, stream_number(stream))

    cuMemcpyDtoDAsync = cuMemcpyDtoD
    cuMemsetD8Async = cuMemsetD8

    def cuStreamCreate(self, flags: int) -> Any:
        is_free = flags & int(binding.CUstream_flags.CU_STREAM_NON_BLOCKING)
        return binding.CUstream(self._gpu.timeline.new_stream(blocking=not is_free))

    def cuStreamSynchronize(self, stream: Any) -> None:
        self._gpu.wait(self._gpu.timeline.end_of_stream(stream_number(stream)))

    def cuStreamWaitEvent(self, stream: Any, event: int, flags: int) -> None:
        if event in self._events:
            self._gpu.timeline.make_stream_wait(stream_number(stream), self._events[event].end)

    def cuEventCreate(self, flags: int) -> Any:
        handle = next(self._handles)
        if flags & int(binding.CUevent_flags.CU_EVENT_DISABLE_TIMING):
            self._untimed_events.add(handle)
        return binding.CUevent(handle)

    def cuEventDestroy(self, event: int) -> None:
        self._events.pop(event, None)
        self._untimed_events.discard(event)

    def cuEventRecord(self, event: int, stream: Any) -> None:
        self._events[event] = self._gpu.record(stream_number(stream))

    def cuEventSynchronize(self, event: Any) -> None:
        if int(event) in self._events:
            self._gpu.wait(self._events[int(event)].end)

    # Polling ends only once the event has happened, so the first poll may as well wait.
    cuEventQuery = cuEventSynchronize

    def cuEventElapsedTime(self, first: int, second: int) -> float:
        if any(key not in self._events or key in self._untimed_events for key in (first, second)):
            raise _refusal("cuEventElapsedTime", "INVALID_HANDLE")
        return self._gpu.elapsed_ms(self._events[first], self._events[second])
