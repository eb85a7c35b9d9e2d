"""The device, its contexts and the names of errors. All contexts share one memory here."""

import ctypes
import re

from grader.vgpu import card
from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.frontends.cudart.calls import (
    ByThread,
    Error,
    Handles,
    Int,
    Refused,
    kept,
    store,
    write,
)
from grader.vgpu.frontends.cudart.runtime import Runtime

_NEEDS_NOTHING = re.compile(r"cu(Init|GetError|DriverGetVersion)")
_NEEDS_A_CONTEXT = re.compile(r"cu(MemAlloc|ModuleLoad|(Stream|Event|Array)Create|CtxSynchronize)")


class Contexts:
    """Methods whose names begin with cu are the driver's."""

    def __init__(self, gpu: VirtualGpu, runtime: Runtime) -> None:
        self._runtime = runtime
        self._contexts = Handles[object]("context", gpu.streams.captures.handles)
        self._primary = self._contexts.add(object())
        self._stacks = ByThread(list[int])
        self._is_started = False

    def require_ready_for(self, name: str) -> None:
        """The runtime does both steps by itself."""
        if self._runtime.is_started or _NEEDS_NOTHING.match(name):
            return
        if not self._is_started:
            raise Refused(Error.InitializationError, "cuInit has not been called.")
        if not self._stacks.own and _NEEDS_A_CONTEXT.match(name):
            hint = "Make one with cuCtxCreate, or take one over with cuCtxSetCurrent."
            raise Refused(Error.DeviceUninitialized, "This thread has no context.", hint)

    def spelt(self, error: int) -> str:
        from cuda.bindings.driver import CUresult  # which is slow to load

        return next((item.name for item in CUresult if item == error), "CUDA_ERROR_UNKNOWN")

    def cuInit(self) -> None:
        self._is_started = True

    def cuGetErrorName(self, error: Int, place: int) -> None:
        self._runtime.has_explained_an_error |= bool(error)
        store(place, kept(self.spelt(error)))

    def cuGetErrorString(self, error: Int, place: int) -> None:
        self._runtime.has_explained_an_error |= bool(error)
        words = self.spelt(error).removeprefix("CUDA_ERROR_").replace("_", " ").lower()
        store(place, kept(words if error else "no error"))

    def cuDeviceGet(self, place: int, device: Int) -> None:
        self._runtime.methods["cudaSetDevice"](device)
        store(place, 0, ctypes.c_int)

    def cuDeviceGetName(self, place: int, room: Int) -> None:
        name = card.NAME.encode()[: max(room - 1, 0)]
        write(f"{len(name) + 1}s", place, name)

    def cuDeviceTotalMem(self, place: int) -> None:
        store(place, card.NOMINAL_BYTES)

    def cuDeviceComputeCapability(self, major: int, minor: int) -> None:
        for place, number in zip((major, minor), card.COMPUTE_CAPABILITY, strict=True):
            store(place, number, ctypes.c_int)

    def cuDevicePrimaryCtxRetain(self, place: int) -> None:
        store(place, self._primary)

    def cuDevicePrimaryCtxRelease(self) -> None:
        """It stays, as it does while the runtime holds it."""

    def cuCtxCreate(self, place: int) -> None:
        self._stacks.own.append(context := self._contexts.add(object()))
        store(place, context)

    def cuCtxDestroy(self, context: int) -> None:
        self._contexts.remove(context)
        if self._stacks.own[-1:] == [context]:
            self._stacks.own.pop()

    def cuCtxPushCurrent(self, context: int) -> None:
        self._contexts[context]
        self._stacks.own.append(context)

    def cuCtxPopCurrent(self, place: int) -> None:
        if not (self._stacks.own or self._runtime.is_started):
            raise Refused(Error.DeviceUninitialized, "This thread has no context.")
        if place:
            self.cuCtxGetCurrent(place)
        del self._stacks.own[-1:]

    def cuCtxSetCurrent(self, context: int) -> None:
        del self._stacks.own[-1:]
        if context:
            self.cuCtxPushCurrent(context)

    def cuCtxGetCurrent(self, place: int) -> None:
        store(place, (self._stacks.own or [self._primary * self._runtime.is_started])[-1])
