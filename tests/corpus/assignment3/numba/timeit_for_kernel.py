# expect: no-events
from timeit import default_timer as timer

import numpy as np
from numba import cuda, float32


@cuda.jit("void(f4[:,:], f4[:,:], f4[:,:])")
def mm(A, B, C):
    col, row = cuda.grid(2)
    if row < C.shape[0] and col < C.shape[1]:
        acc = float32(0)
        for k in range(A.shape[1]):
            acc += A[row, k] * B[k, col]
        C[row, col] = acc


def timed_matmul(a, b):
    s, e = cuda.event(), cuda.event()
    dc = cuda.device_array((a.shape[0], b.shape[1]), np.float32)
    s.record()
    da, db = cuda.to_device(a), cuda.to_device(b)
    e.record()
    e.synchronize()
    up = s.elapsed_time(e)
    t = timer()  # blame
    mm[(dc.shape[1] // 16 + 1, dc.shape[0] // 16 + 1), (16, 16)](da, db, dc)
    cuda.synchronize()
    kern = (timer() - t) * 1e3  # blame
    s.record()
    c = dc.copy_to_host()
    e.record()
    e.synchronize()
    return c, {"h2d_ms": up, "kernel_ms": kern, "d2h_ms": s.elapsed_time(e)}
