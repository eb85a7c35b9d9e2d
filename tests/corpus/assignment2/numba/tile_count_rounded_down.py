# expect: wrong-result says="last tile"
import math

import numpy as np
from numba import cuda, float32

T = 16


@cuda.jit
def tiled(a, b, c):
    ta = cuda.shared.array((T, T), float32)
    tb = cuda.shared.array((T, T), float32)
    col, row = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for t in range(a.shape[1] // T):
        ta[y, x] = a[row, t * T + x] if row < a.shape[0] else 0
        tb[y, x] = b[t * T + y, col] if col < b.shape[1] else 0
        cuda.syncthreads()
        for k in range(T):
            total += ta[y, k] * tb[k, x]
        cuda.syncthreads()
    if row < c.shape[0] and col < c.shape[1]:
        c[row, col] = total  # blame


def matmul(a, b):
    c = np.empty((a.shape[0], b.shape[1]), np.float32)
    grid = tuple(math.ceil(size / T) for size in reversed(c.shape))
    with cuda.mapped(a, b, c) as arrays:
        tiled[grid, (T, T)](*arrays)
        cuda.synchronize()
    return c
