# expect: unwritten-output score=68
from numba import cuda

TPB = 256


@cuda.jit
def vadd(a, b, c):
    i = cuda.grid(1)
    if i < len(c):
        c[i] = a[i] + b[i]


def vector_add(a, b):
    d_a, d_b = cuda.to_device(a), cuda.to_device(b)
    d_c = cuda.device_array_like(d_a)
    vadd[max(1, len(a) // TPB), TPB](d_a, d_b, d_c)  # blame
    return d_c.copy_to_host()
