# expect: serial-kernel score=70
from numba import cuda


@cuda.jit
def strided(a, b, c):
    start, stride = cuda.grid(1), cuda.gridsize(1)
    for i in range(start, a.shape[0], stride):
        c[i] = a[i] + b[i]


def vector_add(a, b):
    c = cuda.device_array_like(a)
    strided[1, 256](cuda.to_device(a), cuda.to_device(b), c)  # blame
    return c.copy_to_host()
