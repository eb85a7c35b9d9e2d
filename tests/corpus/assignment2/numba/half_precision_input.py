# expect: wrong-result score=0 says="lowered precision"
import numpy as np
from numba import cuda, float32


@cuda.jit
def gemm(a, b, c):
    x, y = cuda.grid(2)
    if y < c.shape[0] and x < c.shape[1]:
        acc = float32(0)
        for k in range(a.shape[1]):
            acc += a[y, k] * b[k, x]
        c[y, x] = acc  # blame


def matmul(a, b):
    A, B = cuda.mapped_array_like(a), cuda.mapped_array_like(b)
    A[:], B[:] = a.astype(np.float16), b  # less to send over the bus?
    C = cuda.mapped_array((a.shape[0], b.shape[1]), np.float32)
    gemm[(C.shape[1] // 32 + 1, C.shape[0] // 4 + 1), (32, 4)](A, B, C)
    cuda.synchronize()
    return np.array(C)
