# expect: missing-sync
import numpy as np
from numba import cuda, float32


@cuda.jit
def mm(A, B, C):
    col, row = cuda.grid(2)
    if row < C.shape[0] and col < C.shape[1]:
        acc = float32(0)
        for k in range(A.shape[1]):
            acc += A[row, k] * B[k, col]
        C[row, col] = acc


def matmul(a, b):
    A = cuda.mapped_array_like(a)
    B = cuda.mapped_array_like(b)
    C = cuda.mapped_array((a.shape[0], b.shape[1]), dtype=np.float32)
    A[:] = a
    B[:] = b
    mm[(C.shape[1] // 16 + 1, C.shape[0] // 16 + 1), (16, 16)](A, B, C)  # blame
    cuda.synchronize  # noqa: B018  # blame
    return np.array(C)  # blame
