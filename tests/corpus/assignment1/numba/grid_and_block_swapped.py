# expect: invalid-launch
from numba import cuda


@cuda.jit
def k(a, b, c):
    i = cuda.grid(1)
    if i < c.size:
        c[i] = a[i] + b[i]


def vector_add(a, b):
    threads = 32
    blocks = (a.size + threads - 1) // threads
    c = cuda.device_array_like(a)
    k[threads, blocks](cuda.to_device(a), cuda.to_device(b), c)  # blame
    return c.copy_to_host()
