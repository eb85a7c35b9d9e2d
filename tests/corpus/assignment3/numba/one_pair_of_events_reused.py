# expect: right advice=global-accumulation
import numpy as np
from numba import cuda


@cuda.jit("void(float32[:,:],float32[:,:],float32[:,:])")
def mm(A, B, C):
    j, i = cuda.grid(2)
    if i < C.shape[0] and j < C.shape[1]:
        for k in range(A.shape[1]):
            C[i, j] += A[i, k] * B[k, j]  # blame


def timed_matmul(a, b):
    c = np.zeros((a.shape[0], b.shape[1]), np.float32)
    C = cuda.to_device(c)
    s, e = cuda.event(timing=True), cuda.event(timing=True)
    T = {}
    s.record()
    A = cuda.to_device(a)
    e.record()
    e.synchronize()
    T["h2d_ms"] = s.elapsed_time(e)
    s.record()
    B = cuda.to_device(b)
    e.record()
    e.synchronize()
    T["h2d_ms"] += s.elapsed_time(e)
    s.record()
    mm[(c.shape[1] // 16 + 1, c.shape[0] // 16 + 1), (16, 16)](A, B, C)
    cuda.synchronize()
    e.record()
    e.synchronize()
    T["kernel_ms"] = s.elapsed_time(e)
    s.record()
    C.copy_to_host(c)
    e.record()
    e.synchronize()
    T["d2h_ms"] = s.elapsed_time(e)
    return c, T
