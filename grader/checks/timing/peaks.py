"""The most that the card could do, from the attributes that its driver gives."""

import ctypes
from typing import NamedTuple

from grader.model.errors import GraderFault

_DRIVER = "libcuda.so.1"
# Values of CUdevice_attribute.
_CLOCK_KHZ, _MULTIPROCESSORS, _MEMORY_KHZ, _BUS_BITS = 13, 16, 36, 37
_MAJOR, _MINOR, _SINGLE_TO_DOUBLE = 75, 76, 87
# The one figure that the driver does not give is the float32 lanes of a multiprocessor. These
# compute capabilities have 64, and all others since Maxwell 128.
_HALF_WIDTH = {(6, 0), (7, 0), (7, 2), (7, 5), (8, 0)}


class Peaks(NamedTuple):
    """All are per second. Tensor cores are left out."""

    flops: dict[str, float]
    nbytes: float


def of_this_card() -> Peaks:
    lanes = 64 if capability() in _HALF_WIDTH else 128
    single = 2e3 * lanes * _ask(_MULTIPROCESSORS) * _ask(_CLOCK_KHZ)  # a multiply-add counts as two
    nbytes = 2e3 * _ask(_MEMORY_KHZ) * _ask(_BUS_BITS) / 8  # on both edges of the clock
    if not single or not nbytes:
        raise GraderFault("The driver does not give the card's clock rates.")
    return Peaks({"float32": single, "float64": single / _ask(_SINGLE_TO_DOUBLE)}, nbytes)


def capability() -> tuple[int, int]:
    return _ask(_MAJOR), _ask(_MINOR)


def driver_cuda() -> int:
    """The newest major version of CUDA that the driver runs."""
    version = ctypes.c_int()
    ctypes.CDLL(_DRIVER).cuDriverGetVersion(ctypes.byref(version))
    return version.value // 1000


def _ask(attribute: int) -> int:
    driver, device, value = ctypes.CDLL(_DRIVER), ctypes.c_int(), ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(device), 0):
        raise GraderFault("The driver finds no GPU.")
    if driver.cuDeviceGetAttribute(ctypes.byref(value), attribute, device):
        raise GraderFault(f"The driver does not give the card's attribute {attribute}.")
    return value.value
