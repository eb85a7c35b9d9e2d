"""The heat equation on one CPU core: the baseline for speedups."""

import numpy as np
from numba import njit


@njit
def solve_heat(initial, diffusivity, dx, dt, steps):
    rate = np.float32(diffusivity * dt / dx**2)
    n = len(initial)
    old, new = initial.copy(), initial.copy()
    for _ in range(steps):
        for i in range(1, n - 1):
            for j in range(1, n - 1):
                around = old[i - 1, j] + old[i + 1, j] + old[i, j - 1] + old[i, j + 1]
                new[i, j] = old[i, j] + rate * (around - np.float32(4) * old[i, j])
        old, new = new, old
    return old
