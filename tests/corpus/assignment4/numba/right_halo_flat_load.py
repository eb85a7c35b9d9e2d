# expect: right
from itertools import cycle, islice

import numpy as np
from numba import cuda, float32

B = 16
H = B + 2


@cuda.jit(fastmath=True)
def step(src, dst, r):
    t = cuda.shared.array((H, H), float32)
    n = src.shape[0]
    x0, y0 = cuda.blockIdx.x * B - 1, cuda.blockIdx.y * B - 1
    for q in range(cuda.threadIdx.y * B + cuda.threadIdx.x, H * H, B * B):
        y, x = divmod(q, H)
        t[y, x] = src[min(max(y0 + y, 0), n - 1), min(max(x0 + x, 0), n - 1)]
    cuda.syncthreads()
    x, y = cuda.threadIdx.x + 1, cuda.threadIdx.y + 1
    if y0 + y < n and x0 + x < n:
        inside = 0 < y0 + y < n - 1 and 0 < x0 + x < n - 1
        v = t[y, x] + r * (
            t[y - 1, x] + t[y + 1, x] + t[y, x - 1] + t[y, x + 1] - float32(4) * t[y, x]
        )
        dst[y0 + y, x0 + x] = v if inside else float32(0)


def solve_heat(initial, diffusivity, dx, dt, steps):
    if not steps:
        return initial.copy()
    p = cuda.to_device(initial)
    q = cuda.device_array_like(p)
    g = (len(initial) - 1) // B + 1
    for src, dst in islice(cycle([(p, q), (q, p)]), steps):
        step[(g, g), (B, B)](src, dst, np.float32(diffusivity * dt / dx**2))
    return dst.copy_to_host()
