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
            north, row, south, result = old[i - 1], old[i], old[i + 1], new[i]
            for west in range(n - 2):
                j = west + 1
                around = north[j] + south[j] + row[west] + row[j + 1]
                result[j] = row[j] + rate * (around - np.float32(4) * row[j])
        old, new = new, old
    return old
