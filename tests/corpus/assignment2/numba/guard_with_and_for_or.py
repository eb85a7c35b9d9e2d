# expect: out-of-bounds also=race
import math

import numpy as np
from numba import cuda, float32


@cuda.jit
def product(A, B, C):
    col, row = cuda.grid(2)
    if row >= C.shape[0] and col >= C.shape[1]:
        return
    tmp = float32(0)
    for k in range(A.shape[1]):
        tmp += A[row, k] * B[k, col]  # blame
    C[row, col] = tmp  # blame


def matmul(a, b):
    c = np.zeros((a.shape[0], b.shape[1]), np.float32)
    with cuda.mapped(a, b, c) as (A, B, C):
        product[(math.ceil(c.shape[1] / 8), math.ceil(c.shape[0] / 8)), (8, 8)](A, B, C)
        cuda.synchronize()
    return c
