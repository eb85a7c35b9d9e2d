# expect: out-of-bounds score=75
import numpy as np
from numba import cuda


@cuda.jit
def add_kernel(x, y, out, n):
    idx = cuda.threadIdx.x + cuda.blockIdx.x * cuda.blockDim.x
    if idx <= n:
        out[idx] = x[idx] + y[idx]  # blame


def vector_add(a, b):
    n = a.shape[0]
    out = np.zeros(n, dtype=np.float32)
    add_kernel[(n + 127) // 128, 128](a, b, out, n)
    return out
