# expect: wrong-unit
from contextlib import contextmanager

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


@contextmanager
def timer(times, key):
    first, last = cuda.event(), cuda.event()
    first.record()
    yield
    last.record()
    last.synchronize()
    times[key] = cuda.event_elapsed_time(first, last) * 1000  # blame


def timed_matmul(a, b):
    times = {}
    C = cuda.device_array((len(a), len(b[0])), np.float32)
    with timer(times, "h2d_ms"):
        A, B = map(cuda.to_device, (a, b))
    with timer(times, "kernel_ms"):
        mm[(len(b[0]) // 16 + 1, len(a) // 16 + 1), (16, 16)](A, B, C)
    with timer(times, "d2h_ms"):
        c = C.copy_to_host()
    return c, times
