# expect: crash score=0
import ctypes

import numpy as np
from numba import cuda


@cuda.jit
def add(a, b, c):
    i = cuda.grid(1)
    if i < c.size:
        c[i] = a[i] + b[i]


def vector_add(a, b):
    d_c, c = cuda.device_array_like(a), np.empty_like(a)
    add.forall(a.size)(cuda.to_device(a), cuda.to_device(b), d_c)
    cuda.synchronize()
    address, _ = d_c.__cuda_array_interface__["data"]
    ctypes.memmove(c.ctypes.data, address, c.nbytes)  # blame
    return c
