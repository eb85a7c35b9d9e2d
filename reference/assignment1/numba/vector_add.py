"""Vector addition: one element a thread."""

import math

from numba import cuda

THREADS = 256


@cuda.jit
def add(a, b, c):
    i = cuda.grid(1)
    # The grid is rounded up, so the last block may have threads to spare.
    if i < c.size:
        c[i] = a[i] + b[i]


def vector_add(a, b):
    device_a = cuda.to_device(a)
    device_b = cuda.to_device(b)
    device_c = cuda.device_array_like(a)
    blocks = math.ceil(a.size / THREADS)
    add[blocks, THREADS](device_a, device_b, device_c)
    return device_c.copy_to_host()
