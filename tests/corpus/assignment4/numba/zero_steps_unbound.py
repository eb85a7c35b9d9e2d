# expect: exception
import numpy as np
from numba import cuda


@cuda.jit
def heat_step(u, v, r):
    j, i = cuda.grid(2)
    if 1 <= i < u.shape[0] - 1 and 1 <= j < u.shape[1] - 1:
        v[i, j] = u[i, j] + r * (
            u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - 4 * u[i, j]
        )


def solve_heat(initial, diffusivity, dx, dt, steps):
    bufs = [cuda.to_device(initial), cuda.to_device(initial)]
    g = (initial.shape[0] + 15) // 16
    r = np.float32(diffusivity * dt / dx**2)
    for t in range(steps):
        latest = bufs[(t + 1) % 2]
        heat_step[(g, g), (16, 16)](bufs[t % 2], latest, r)
    return latest.copy_to_host()  # blame
