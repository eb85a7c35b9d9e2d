# expect: uninitialised-read score=0
import numpy as np
from numba import cuda


@cuda.jit("void(f4[:, :], f4[:, :], f4[:, :])")
def naive(A, B, C):
    j, i = cuda.grid(2)
    if i < C.shape[0] and j < C.shape[1]:
        for k in range(A.shape[1]):
            C[i, j] += A[i, k] * B[k, j]  # blame


def measure(work):
    start, stop = cuda.event(), cuda.event()
    start.record()
    value = work()
    stop.record()
    stop.synchronize()
    return value, cuda.event_elapsed_time(start, stop)


def timed_matmul(a, b):
    C = cuda.device_array((a.shape[0], b.shape[1]), np.float32)
    (A, B), up = measure(lambda: (cuda.to_device(a), cuda.to_device(b)))
    _, run = measure(lambda: naive[(C.shape[1] // 16 + 1, len(a) // 16 + 1), (16, 16)](A, B, C))
    c, down = measure(C.copy_to_host)
    return c, {"h2d_ms": up, "kernel_ms": run, "d2h_ms": down}
