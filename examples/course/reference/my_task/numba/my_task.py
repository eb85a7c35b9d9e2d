"""The solution that earns every point. Students never get it."""

import math

from numba import cuda

THREADS = 256


@cuda.jit
def kernel(x, y):
    i = cuda.grid(1)
    if i < y.size:
        y[i] = x[i] * x[i] + x[i]


def my_task(x):
    device_x = cuda.to_device(x)
    device_y = cuda.device_array_like(x)
    kernel[math.ceil(x.size / THREADS), THREADS](device_x, device_y)
    return device_y.copy_to_host()
