# expect: wrong-result score=0
from numba import cuda


@cuda.jit
def add(a, b, c):
    for i in range(cuda.grid(1), c.size, cuda.gridsize(1)):
        c[i] = a[i] + b[i]


def vector_add(a, b):
    c = cuda.device_array(len(a))
    add[128, 128](cuda.to_device(a), cuda.to_device(b), c)
    return c.copy_to_host()  # blame
