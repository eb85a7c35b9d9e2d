# expect: exception score=0 says=float
import numpy as np
from numba import cuda


@cuda.jit
def vec_add(A, B, C):
    i = cuda.grid(1)
    if i < C.size:
        C[i] = A[i] + B[i]


def vector_add(a, b):
    C = np.zeros(len(a), dtype=np.float)  # blame
    vec_add[len(a) // 32 + 1, 32](a, b, C)
    return C.astype(np.float32)
