# expect: no-events
import time

import numpy as np
from numba import cuda, float32


@cuda.jit("void(float32[:, :], float32[:, :], float32[:, :])")
def mm(A, B, C):
    j, i = cuda.grid(2)
    if i < C.shape[0] and j < C.shape[1]:
        s = float32(0)
        for k in range(A.shape[1]):
            s += A[i, k] * B[k, j]
        C[i, j] = s


def timed_matmul(a, b):
    C = cuda.device_array((a.shape[0], b.shape[1]), np.float32)
    t0 = time.perf_counter()  # blame
    A, B = cuda.to_device(a), cuda.to_device(b)
    t1 = time.perf_counter()  # blame
    mm[(C.shape[1] // 16 + 1, C.shape[0] // 16 + 1), (16, 16)](A, B, C)
    cuda.synchronize()
    t2 = time.perf_counter()  # blame
    c = C.copy_to_host()
    t3 = time.perf_counter()  # blame
    return c, {"h2d_ms": 1e3 * (t1 - t0), "kernel_ms": 1e3 * (t2 - t1), "d2h_ms": 1e3 * (t3 - t2)}
