# expect: out-of-bounds
import numpy as np
from numba import cuda


@cuda.jit
def diffuse(u, u_new, alpha):
    j, i = cuda.grid(2)
    n = u.shape[0]
    if 0 < i < n - 1 and 0 < j < n:
        lap = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - 4 * u[i, j]  # blame
        u_new[i, j] = u[i, j] + alpha * lap if j < n - 1 else lap * 0


def solve_heat(initial, diffusivity, dx, dt, steps):
    u, u_new = cuda.to_device(initial), cuda.to_device(initial)
    blocks = (len(initial) + 15) // 16
    for _ in range(steps):
        diffuse[(blocks, blocks), (16, 16)](u, u_new, np.float32(diffusivity * dt / dx**2))
        u, u_new = u_new, u
    return u.copy_to_host()
