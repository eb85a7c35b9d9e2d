# expect: right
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
    stream = cuda.stream()
    marks = [cuda.event() for _ in range(4)]
    c = cuda.pinned_array((a.shape[0], b.shape[1]), np.float32)
    C = cuda.device_array_like(c, stream=stream)
    marks[0].record()
    A, B = cuda.to_device(a, stream=stream), cuda.to_device(b, stream=stream)
    marks[1].record()
    for _ in range(3):
        mm[(c.shape[1] // 32 + 1, c.shape[0] // 8 + 1), (32, 8), stream](A, B, C)
    marks[2].record()
    C.copy_to_host(c, stream=stream)
    marks[3].record()
    marks[3].synchronize()
    up, thrice, down = (marks[i].elapsed_time(marks[i + 1]) for i in range(3))
    return c, {"h2d_ms": round(up, 3), "kernel_ms": round(thrice / 3, 3), "d2h_ms": round(down, 3)}
