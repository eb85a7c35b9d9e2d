# expect: unwritten-output score=68
import numpy as np
from numba import cuda, float32

BLOCK, GRID = (16, 16), (8, 8)


@cuda.jit
def multiply(A, B, C):
    j, i = cuda.grid(2)
    if i < C.shape[0] and j < C.shape[1]:
        s = float32(0)
        for k in range(A.shape[1]):
            s += A[i, k] * B[k, j]
        C[i, j] = s


def matmul(a, b):
    C = cuda.mapped_array((len(a), b.shape[1]), np.float32)
    with cuda.mapped(a, b) as (A, B):
        multiply[GRID, BLOCK](A, B, C)  # blame
        cuda.synchronize()
    return C
