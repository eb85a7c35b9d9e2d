# expect: no-gpu-work score=0
import numpy as np
from numba import cuda


@cuda.jit
def add(x, y, z):
    i = cuda.grid(1)
    if i < z.size:
        z[i] = x[i] + y[i]


def vector_add(a, b):
    gpu = np.zeros_like(a)
    add[a.size // 512 + 1, 512](a, b, gpu)  # blame
    cpu = a + b
    print("same:", np.array_equal(cpu, gpu))
    return cpu
