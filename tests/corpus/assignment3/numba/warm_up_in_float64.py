# expect: timed-compile score=77
import numpy as np
from numba import cuda, float32


@cuda.jit
def mm(A, B, C):
    j, i = cuda.grid(2)
    if i < C.shape[0] and j < C.shape[1]:
        s = float32(0)
        for k in range(A.shape[1]):
            s += A[i, k] * B[k, j]
        C[i, j] = s


def timed_matmul(a, b):
    mm[1, (2, 2)](np.ones((2, 2)), np.ones((2, 2)), np.ones((2, 2)))  # warm up
    ev = [cuda.event() for _ in range(4)]
    C = cuda.device_array((a.shape[0], b.shape[1]), np.float32)
    ev[0].record()
    A, B = cuda.to_device(a), cuda.to_device(b)
    ev[1].record()
    mm[(C.shape[1] // 16 + 1, C.shape[0] // 16 + 1), (16, 16)](A, B, C)  # blame
    ev[2].record()
    c = C.copy_to_host()
    ev[3].record()
    cuda.synchronize()
    ms = [cuda.event_elapsed_time(ev[i], ev[i + 1]) for i in range(3)]
    return c, {"h2d_ms": ms[0], "kernel_ms": ms[1], "d2h_ms": ms[2]}
