# expect: wrong-interval
import numpy as np
from numba import cuda, float32

REPEATS = 4


@cuda.jit("void(float32[:, :], float32[:, :], float32[:, :])")
def mm(A, B, C):
    j, i = cuda.grid(2)
    if i < C.shape[0] and j < C.shape[1]:
        s = float32(0)
        for k in range(A.shape[1]):
            s += A[i, k] * B[k, j]
        C[i, j] = s


def timed_matmul(a, b):
    begin, uploaded, computed, end = (cuda.event() for _ in range(4))
    C = cuda.device_array((a.shape[0], b.shape[1]), np.float32)
    begin.record()
    A = cuda.to_device(a)
    B = cuda.to_device(b)
    uploaded.record()
    for _ in range(REPEATS):
        mm[(C.shape[1] // 32 + 1, C.shape[0] // 8 + 1), (32, 8)](A, B, C)
    computed.record()
    c = C.copy_to_host()
    end.record()
    end.synchronize()
    return c, {
        "h2d_ms": begin.elapsed_time(uploaded),
        "kernel_ms": uploaded.elapsed_time(computed),  # blame
        "d2h_ms": computed.elapsed_time(end),
    }
