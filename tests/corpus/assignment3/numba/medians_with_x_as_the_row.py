# expect: right advice=uncoalesced
import statistics

import numpy as np
from numba import cuda, float32


@cuda.jit
def mm(A, B, C):
    i, j = cuda.grid(2)
    if i < C.shape[0] and j < C.shape[1]:
        s = float32(0)
        for k in range(A.shape[1]):
            s += A[i, k] * B[k, j]  # blame
        C[i, j] = s


def tm(f, n=5):
    ts = []
    for _ in range(n):
        s, e = cuda.event(), cuda.event()
        s.record()
        r = f()
        e.record()
        e.synchronize()
        ts.append(s.elapsed_time(e))
    return r, np.float32(statistics.median(ts))


def timed_matmul(a, b):
    (A, B), h = tm(lambda: (cuda.to_device(a), cuda.to_device(b)))
    C = cuda.device_array((a.shape[0], b.shape[1]), np.float32)
    g = (C.shape[0] // 16 + 1, C.shape[1] // 16 + 1)
    _, k = tm(lambda: mm[g, (16, 16)](A, B, C))
    c, d = tm(C.copy_to_host)
    return c, {"h2d_ms": h, "kernel_ms": k, "d2h_ms": d, "total_ms": h + k + d}
