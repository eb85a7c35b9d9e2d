# expect: right
import math

import numpy as np
from numba import cuda, float32

T = 32


@cuda.jit
def mm(A, B, C):
    sA = cuda.shared.array((T, 33), float32)
    sB = cuda.shared.array((T, 33), float32)
    x, y = cuda.grid(2)
    tx = cuda.threadIdx.x
    ty = cuda.threadIdx.y
    t = float32(0)
    for i in range((A.shape[1] + T - 1) // T):
        sA[ty, tx] = 0
        sB[ty, tx] = 0
        if y < A.shape[0] and tx + i * T < A.shape[1]:
            sA[ty, tx] = A[y, tx + i * T]
        if x < B.shape[1] and ty + i * T < B.shape[0]:
            sB[ty, tx] = B[ty + i * T, x]
        cuda.syncthreads()
        for j in range(T):
            t += sA[ty, j] * sB[j, tx]
        cuda.syncthreads()
    if y < C.shape[0] and x < C.shape[1]:
        C[y, x] = t


def matmul(a, b):
    c = np.empty((a.shape[0], b.shape[1]), np.float32)
    with cuda.mapped(a, b, c) as (A, B, C):
        mm[(math.ceil(c.shape[1] / T), math.ceil(c.shape[0] / T)), (T, T)](A, B, C)
        cuda.synchronize()
    return c
