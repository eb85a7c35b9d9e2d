"""A mistake that the checks must find. The comment says which finding, and marks its line."""

from numba import cuda


@cuda.jit
def kernel(x, y):
    i = cuda.grid(1)
    y[i] = x[i] * x[i] + x[i]  # expect: out-of-bounds


def my_task(x):
    device_y = cuda.device_array_like(x)
    kernel[(x.size + 255) // 256, 256](cuda.to_device(x), device_y)
    return device_y.copy_to_host()
