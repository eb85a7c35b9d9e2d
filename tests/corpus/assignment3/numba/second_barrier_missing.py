# expect: race score=63
import numpy as np
from numba import cuda, float32

N = 16


@cuda.jit("void(float32[:, ::1], float32[:, ::1], float32[:, ::1])")
def mm_shared(a, b, c):
    a_cache = cuda.shared.array((N, N), float32)
    b_cache = cuda.shared.array((N, N), float32)
    col, row = cuda.grid(2)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    m, k = a.shape
    n = b.shape[1]
    dot = float32(0)
    for k0 in range(0, k, N):
        a_cache[ty, tx] = a[row, k0 + tx] if row < m and k0 + tx < k else 0
        b_cache[ty, tx] = b[k0 + ty, col] if col < n and k0 + ty < k else 0
        cuda.syncthreads()
        for i in range(N):
            dot += a_cache[ty, i] * b_cache[i, tx]  # blame
    if row < m and col < n:
        c[row, col] = dot


def timed_matmul(a, b):
    e = [cuda.event() for _ in range(4)]
    d_c = cuda.device_array((len(a), b.shape[1]), np.float32)
    e[0].record()
    d_a, d_b = cuda.to_device(a), cuda.to_device(b)
    e[1].record()
    mm_shared[(-(-b.shape[1] // N), -(-len(a) // N)), (N, N)](d_a, d_b, d_c)
    e[2].record()
    c = d_c.copy_to_host()
    e[3].record()
    e[3].synchronize()
    keys = "h2d_ms", "kernel_ms", "d2h_ms"
    return c, {key: e[i].elapsed_time(e[i + 1]) for i, key in enumerate(keys)}
