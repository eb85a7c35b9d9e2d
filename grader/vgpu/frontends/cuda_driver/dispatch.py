"""Answers a call of the driver API by its name."""

import re
from collections.abc import Sequence

from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.errors import Unsupported
from grader.vgpu.frontends.cuda_driver.contexts import Contexts
from grader.vgpu.frontends.cuda_driver.memory import MemoryCalls
from grader.vgpu.frontends.cuda_driver.modules import Modules
from grader.vgpu.frontends.cuda_driver.textures import TextureCalls
from grader.vgpu.frontends.cudart.calls import Error, invoke
from grader.vgpu.frontends.cudart.runtime import Runtime

NAMES = re.compile(r"cu[A-Z]")

_DECORATION = re.compile(r"_(v\d|ptsz|ptds)")
# Each is the runtime's call whose name has cuda in place of cu.
_ALIKE = """DriverGetVersion DeviceGetAttribute StreamDestroy StreamSynchronize StreamQuery
StreamWaitEvent StreamAddCallback StreamCreateWithPriority LaunchHostFunc EventDestroy EventRecord
EventSynchronize EventQuery EventElapsedTime MemGetInfo FuncSetAttribute FuncSetCacheConfig
OccupancyMaxActiveBlocksPerMultiprocessor ProfilerStart ProfilerStop MemPrefetchAsync MemAdvise
StreamBeginCapture StreamEndCapture StreamIsCapturing GraphCreate GraphDestroy GraphLaunch
GraphInstantiateWithFlags GraphExecDestroy GraphGetNodes DeviceGetDefaultMemPool MemPoolTrimTo
MemPoolGetAttribute MemPoolSetAttribute DeviceCanAccessPeer"""
_RENAMED = {
    **{f"cu{name}": f"cuda{name}" for name in _ALIKE.split()},
    **{f"cuMemAlloc{end}": f"cudaMalloc{end}" for end in ("", "Pitch", "Managed", "Host", "Async")},
    **{f"cuMemFree{end}": f"cudaFree{end}" for end in ("", "Host", "Async")},
    **{
        f"cuMemHost{end}": f"cudaHost{end}"
        for end in ("Alloc", "Register", "Unregister", "GetDevicePointer")
    },
    "cuDeviceGetCount": "cudaGetDeviceCount",
    "cuCtxGetDevice": "cudaGetDevice",
    "cuCtxSynchronize": "cudaDeviceSynchronize",
    "cuCtxGetLimit": "cudaDeviceGetLimit",
    "cuCtxSetLimit": "cudaDeviceSetLimit",
    "cuCtxSetCacheConfig": "cudaDeviceSetCacheConfig",
    "cuStreamCreate": "cudaStreamCreateWithFlags",
    "cuEventCreate": "cudaEventCreateWithFlags",
    "cuArrayDestroy": "cudaFreeArray",
    "cuTexObjectDestroy": "cudaDestroyTextureObject",
}
# The runtime's errors for which the driver has no number of its own.
_MERGED = (Error.InvalidConfiguration, Error.InvalidPitchValue, Error.InvalidDeviceFunction)


class DriverApi:
    def __init__(self, gpu: VirtualGpu, runtime: Runtime) -> None:
        self._runtime = runtime
        self._contexts = Contexts(gpu, runtime)
        parts = self._contexts, Modules(gpu, runtime), MemoryCalls(gpu, runtime)
        self._methods = {name: runtime.methods[other] for name, other in _RENAMED.items()}
        for part in (*parts, TextureCalls(runtime)):
            self._methods |= {name: getattr(part, name) for name in filter(NAMES.match, dir(part))}

    def answer(self, symbol: str, words: Sequence[int]) -> int:
        if (name := _DECORATION.sub("", symbol)) not in self._methods:
            raise Unsupported(f"a call of {name}")

        def call() -> object:
            self._contexts.require_ready_for(name)
            return invoke(self._methods[name], words)

        error = self._runtime.checked(name, call, lambda e: self._contexts.spelt(_own(e)))
        return _own(error)


def _own(error: int) -> int:
    return Error.InvalidValue if error in _MERGED else error
