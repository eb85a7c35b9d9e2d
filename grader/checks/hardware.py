"""Is there a GPU on this machine?"""

import ctypes


def gpu_problem() -> str | None:
    """Why no NVIDIA GPU can be used, or None. Asks the driver, and makes no context."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "this machine has no NVIDIA driver"
    cards = ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(cards)) or not cards.value:
        return "the NVIDIA driver finds no GPU"
    return None
