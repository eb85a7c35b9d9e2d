# expect: wrong-interval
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
    copies, compute = cuda.stream(), cuda.stream()
    marks = [cuda.event() for _ in range(6)]
    C = cuda.device_array((a.shape[0], b.shape[1]), np.float32)
    marks[0].record(copies)
    A, B = cuda.to_device(a, copies), cuda.to_device(b, copies)
    marks[1].record(copies)
    copies.synchronize()
    marks[2].record(copies)
    mm[(C.shape[1] // 16 + 1, C.shape[0] // 16 + 1), (16, 16), compute](A, B, C)
    marks[3].record(copies)  # blame
    compute.synchronize()
    marks[4].record(copies)
    c = C.copy_to_host(stream=copies)
    marks[5].record(copies)
    cuda.synchronize()
    h2d, kernel, d2h = (marks[i].elapsed_time(marks[i + 1]) for i in (0, 2, 4))
    return c, {"h2d_ms": h2d, "kernel_ms": kernel, "d2h_ms": d2h}
