# expect: invalid-launch
import numpy as np
from numba import cuda


@cuda.jit
def kernel(a, b, c):
    t = cuda.threadIdx.x
    c[t] = a[t] + b[t]


def vector_add(a, b):
    c = np.empty_like(a)
    kernel[1, a.size](a, b, c)  # blame
    return c
