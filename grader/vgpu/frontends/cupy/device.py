"""The one device, and what it says about itself under CuPy's names."""

from collections.abc import Mapping
from typing import Any, Self

from grader.vgpu import card
from grader.vgpu.frontends.cupy import api
from grader.vgpu.frontends.cupy.session import CUDARuntimeError, entry, session

_BY_PLAIN_NAME = {name.replace("_", "").lower(): value for name, value in card.ATTRIBUTES.items()}
# Properties whose names are not those of their attributes.
_RENAMED = {
    "sharedMemPerBlock": "MAX_SHARED_MEMORY_PER_BLOCK",
    "sharedMemPerBlockOptin": "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN",
    "sharedMemPerMultiprocessor": "MAX_SHARED_MEMORY_PER_MULTIPROCESSOR",
    "regsPerBlock": "MAX_REGISTERS_PER_BLOCK",
    "regsPerMultiprocessor": "MAX_REGISTERS_PER_MULTIPROCESSOR",
    "totalConstMem": "TOTAL_CONSTANT_MEMORY",
    "major": "COMPUTE_CAPABILITY_MAJOR",
    "minor": "COMPUTE_CAPABILITY_MINOR",
    "memoryBusWidth": "GLOBAL_MEMORY_BUS_WIDTH",
    "kernelExecTimeoutEnabled": "KERNEL_EXEC_TIMEOUT",
    "deviceOverlap": "GPU_OVERLAP",
    "isMultiGpuBoard": "MULTI_GPU_BOARD",
    "IsMultiGpuBoard": "MULTI_GPU_BOARD",
}


class _Facts(dict[str, Any]):
    def __init__(self, kind: str, own: Mapping[str, Any]) -> None:
        self._kind = kind
        for name in api.NAMES[kind]:
            key = _RENAMED.get(name, name).replace("_", "").lower()
            if name in own or key in _BY_PLAIN_NAME:
                self[name] = own.get(name, _BY_PLAIN_NAME.get(key))

    def __missing__(self, name: str) -> Any:
        if name in api.NAMES[self._kind]:
            api.unsupported(f"a query of the device's {name}")
        raise KeyError(name)


def properties() -> dict[str, Any]:
    own = {
        "name": card.NAME.encode(),
        "totalGlobalMem": card.NOMINAL_BYTES,
        "maxThreadsDim": card.MAX_BLOCK,
        "maxGridSize": card.MAX_GRID,
    }
    return _Facts("properties", own)


def attribute(name: str) -> int:
    if name.lower() not in _BY_PLAIN_NAME:
        api.unsupported(f"a query of the device's {name}")
    return _BY_PLAIN_NAME[name.lower()]


def require_device(number: Any) -> None:
    if int(number) != 0:
        error = CUDARuntimeError("cudaErrorInvalidDevice: invalid device ordinal")
        vars(error)["finding"] = card.lack_of_device(int(number))
        raise error


def get_device_id() -> int:
    return 0


class Device(api.LookAlike):
    _real = "cupy.cuda.Device"
    compute_capability = "".join(map(str, card.COMPUTE_CAPABILITY))
    pci_bus_id = "0000:00:00.0"

    def __init__(self, device: Any = None) -> None:
        self.id = 0 if device is None else int(device)

    def __int__(self) -> int:
        return self.id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self.id == other.id

    def __hash__(self) -> int:
        return self.id

    def __repr__(self) -> str:
        return f"<CUDA Device {self.id}>"

    def use(self) -> Self:
        require_device(self.id)
        return self

    __enter__ = use

    def __exit__(self, *error: object) -> None:
        pass

    @entry
    def synchronize(self) -> None:
        session.gpu.synchronise()

    @property
    def attributes(self) -> dict[str, Any]:
        return _Facts("attributes", {})

    @property
    def mem_info(self) -> tuple[int, int]:
        return card.NOMINAL_BYTES - session.gpu.memory.used_bytes, card.NOMINAL_BYTES
