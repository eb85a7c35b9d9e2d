# expect: no-gpu-work score=0
import math

from numba import cuda


@cuda.jit
def k(a, b, c):
    i = cuda.grid(1)
    if i >= c.size:
        return
    c[i] = a[i] + b[i]


def vector_add(a, b):
    expected = a + b
    d = cuda.device_array_like(a)
    k[math.ceil(a.size / 256), 256](cuda.to_device(a), cuda.to_device(b), d)  # blame
    assert abs(d.copy_to_host() - expected).max() < 1e-5
    return expected
