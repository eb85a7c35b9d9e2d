# expect: timeout hangs
from numba import cuda


@cuda.jit
def add(a, b, c):
    i = cuda.grid(1)
    while i < c.size:  # blame
        c[i] = a[i] + b[i]  # blame


def vector_add(a, b):
    c = cuda.device_array_like(a)
    add[64, 64](cuda.to_device(a), cuda.to_device(b), c)
    return c.copy_to_host()
