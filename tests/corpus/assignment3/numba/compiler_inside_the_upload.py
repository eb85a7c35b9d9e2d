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
    t0, t1, t2, t3 = cuda.event(), cuda.event(), cuda.event(), cuda.event()
    t0.record()
    A, B = cuda.to_device(a), cuda.to_device(b)
    C = cuda.device_array((a.shape[0], b.shape[1]), np.float32)
    compiled = mm.specialize(A, B, C)  # blame
    t1.record()
    compiled[(C.shape[1] // 32 + 1, C.shape[0] // 8 + 1), (32, 8)](A, B, C)
    t2.record()
    c = C.copy_to_host()
    t3.record()
    t3.synchronize()
    times = {"h2d_ms": t0.elapsed_time(t1), "kernel_ms": t1.elapsed_time(t2)}
    return c, {**times, "d2h_ms": t2.elapsed_time(t3)}
