# expect: race
import numpy as np
from numba import cuda


@cuda.jit
def heat_step(u, v, alpha):
    j, i = cuda.grid(2)
    if 1 <= i < u.shape[0] - 1 and 1 <= j < u.shape[1] - 1:
        lap = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - 4 * u[i, j]  # blame
        v[i, j] = u[i, j] + alpha * lap  # blame


def solve_heat(initial, diffusivity, dx, dt, steps):
    old = cuda.to_device(initial)
    new = cuda.to_device(initial)
    g = (initial.shape[0] + 15) // 16
    for _ in range(steps):
        heat_step[(g, g), (16, 16)](old, new, np.float32(diffusivity * dt / dx**2))
        old = new  # blame
        new = old  # blame
    return old.copy_to_host()
