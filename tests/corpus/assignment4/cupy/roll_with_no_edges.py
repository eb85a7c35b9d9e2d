# expect: wrong-result says="periodic edges"
import cupy as cp
import numpy as np


def solve_heat(initial, diffusivity, dx, dt, steps):
    u = cp.asarray(initial)
    nu = np.float32(diffusivity * dt / dx**2)
    for _ in range(steps):
        vertical = cp.roll(u, 1, axis=0) + cp.roll(u, -1, axis=0)
        horizontal = cp.roll(u, 1, axis=1) + cp.roll(u, -1, axis=1)
        u = u + nu * (vertical + horizontal - 4 * u)  # blame
    return cp.asnumpy(u)
