# expect: right advice=negative-index
import numpy as np
from numba import cuda, float32


@cuda.jit
def step(u, v, r):
    j, i = cuda.grid(2)
    n = u.shape[0]
    if i < n and j < n:
        before = u[i - 1, j] + u[i, j - 1]  # blame
        after = u[(i + 1) % n, j] + u[i, (j + 1) % n]
        is_inside = 0 < i < n - 1 and 0 < j < n - 1
        v[i, j] = float32(is_inside) * (u[i, j] + r * (before + after - float32(4) * u[i, j]))


def solve_heat(initial, diffusivity, dx, dt, steps):
    u, v = cuda.to_device(initial), cuda.device_array_like(initial)
    grid = (len(initial) // 32 + 1, len(initial) // 8 + 1)
    for _ in range(steps):
        step[grid, (32, 8)](u, v, np.float32(diffusivity * dt / dx**2))
        u, v = v, u
    return u.copy_to_host()
