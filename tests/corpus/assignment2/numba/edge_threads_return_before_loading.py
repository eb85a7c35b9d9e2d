# expect: uninitialised-read
import numpy as np
from numba import cuda, float32

TPB = 16


@cuda.jit
def fast_matmul(A, B, C):
    sA = cuda.shared.array(shape=(TPB, TPB), dtype=float32)
    sB = cuda.shared.array(shape=(TPB, TPB), dtype=float32)
    x, y = cuda.grid(2)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    if y >= C.shape[0] or x >= C.shape[1]:
        return
    acc = float32(0)
    for base in range(0, A.shape[1], TPB):
        sA[ty, tx] = A[y, base + tx] if base + tx < A.shape[1] else 0
        sB[ty, tx] = B[base + ty, x] if base + ty < A.shape[1] else 0
        cuda.syncthreads()
        for j in range(TPB):
            acc += sA[ty, j] * sB[j, tx]  # blame
        cuda.syncthreads()
    C[y, x] = acc


def matmul(a, b):
    m, n = len(a), b.shape[1]
    C = cuda.mapped_array((m, n), np.float32)
    with cuda.mapped(a, b) as (A, B):
        fast_matmul[((n + TPB - 1) // TPB, (m + TPB - 1) // TPB), (TPB, TPB)](A, B, C)
        cuda.synchronize()
    return C
