"""The product is right and the times look sensible, but one of them is not what it claims."""

import math

import numpy as np
from numba import cuda, float32


@cuda.jit
def multiply(a, b, c):
    column, row = cuda.grid(2)
    if row < c.shape[0] and column < c.shape[1]:
        total = float32(0)
        for i in range(a.shape[1]):
            total += a[row, i] * b[i, column]
        c[row, column] = total


def timed_matmul(a, b):
    m, n = a.shape[0], b.shape[1]
    blocks = (math.ceil(n / 16), math.ceil(m / 16))
    device_c = cuda.device_array((m, n), np.float32)
    events = [cuda.event() for _ in range(5)]

    events[0].record()
    device_a = cuda.to_device(a)
    device_b = cuda.to_device(b)
    events[1].record()

    multiply[blocks, (16, 16)](device_a, device_b, device_c)

    events[2].record()
    multiply[blocks, (16, 16)](a, b, device_c)
    events[3].record()

    c = device_c.copy_to_host()
    events[4].record()

    events[4].synchronize()
    return c, {
        "h2d_ms": events[0].elapsed_time(events[1]),
        "kernel_ms": events[2].elapsed_time(events[3]),
        "d2h_ms": events[3].elapsed_time(events[4]),
    }


# expect: wrong-interval at line 33
