"""The most that the card could do, from the attributes that its driver gives."""

import ctypes
from typing import NamedTuple

from grader.model.errors import GraderFault

# Values of CUdevice_attribute.
_CLOCK_KHZ, _MULTIPROCESSORS, _MEMORY_KHZ, _BUS_BITS = 13, 16, 36, 37
_MAJOR, _MINOR, _SINGLE_TO_DOUBLE = 75, 76, 87


class Peaks(NamedTuple):
    """All are per second. Tensor cores are left out."""

    flops: dict[str, float]
    nbytes: float


def of_this_card() -> Peaks:
    driver, device = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(device), 0):
        raise GraderFault("The driver finds no GPU.")

    def ask(attribute: int) -> int:
        value = ctypes.c_int()
        if driver.cuDeviceGetAttribute(ctypes.byref(value), attribute, device):
            raise GraderFault(f"The driver does not give the card's attribute {attribute}.")
        return value.value

    # The one figure that the driver does not give: float32 lanes in a multiprocessor.
    lanes = 64 if (ask(_MAJOR), ask(_MINOR)) <= (8, 0) else 128
    single = 2e3 * lanes * ask(_MULTIPROCESSORS) * ask(_CLOCK_KHZ)  # a multiply-add counts as two
    nbytes = 2e3 * ask(_MEMORY_KHZ) * ask(_BUS_BITS) / 8  # on both edges of the clock
    if not single or not nbytes:
        raise GraderFault("The driver does not give the card's clock rates.")
    return Peaks({"float32": single, "float64": single / ask(_SINGLE_TO_DOUBLE)}, nbytes)
