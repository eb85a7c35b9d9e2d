# expect: right
import cupy as cp
import numpy as np


def laplacian(u):
    xp = cp.get_array_module(u)
    return sum(xp.roll(u, shift, axis) for shift in (1, -1) for axis in (0, 1)) - 4 * u


def solve_heat(initial, diffusivity, dx, dt, steps):
    u = cp.asarray(initial, dtype=cp.float64)
    edge = cp.ones(u.shape, dtype=bool)
    edge[1:-1, 1:-1] = False
    for _ in range(steps):
        u = u + dt * diffusivity * laplacian(u) / dx**2
        u[edge] = 0
    return u.astype(np.float32).get()
