# expect: compile-error score=0
import numpy as np
from numba import cuda, float32


@cuda.jit
def mm(A, B, C):
    row_of_a = cuda.shared.array(A.shape[1], float32)  # blame
    i = cuda.blockIdx.x
    for k in range(cuda.threadIdx.x, A.shape[1], cuda.blockDim.x):
        row_of_a[k] = A[i, k]
    cuda.syncthreads()
    for j in range(cuda.threadIdx.x, B.shape[1], cuda.blockDim.x):
        s = float32(0)
        for k in range(A.shape[1]):
            s += row_of_a[k] * B[k, j]
        C[i, j] = s


def matmul(a, b):
    c = np.empty((len(a), b.shape[1]), np.float32)
    with cuda.mapped(a, b, c) as (A, B, C):
        mm[len(a), 64](A, B, C)
        cuda.synchronize()
    return c
