# expect: timed-compile
import itertools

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


def timed_matmul(a, b):
    tiny = [cuda.to_device(np.ones((2, 2))) for _ in "abc"]
    mm[(1, 1), (2, 2)](*tiny)  # blame
    ev = [cuda.event() for _ in range(4)]
    dc = cuda.device_array((a.shape[0], b.shape[1]), np.float32)
    ev[0].record()
    da = cuda.to_device(a)
    db = cuda.to_device(b)
    ev[1].record()
    mm[(dc.shape[1] // 16 + 1, dc.shape[0] // 16 + 1), (16, 16)](da, db, dc)  # blame
    ev[2].record()
    c = dc.copy_to_host()
    ev[3].record()
    ev[3].synchronize()
    t = [cuda.event_elapsed_time(x, y) for x, y in itertools.pairwise(ev)]
    return c, dict(zip(["h2d_ms", "kernel_ms", "d2h_ms"], t, strict=False))
