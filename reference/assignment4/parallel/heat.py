"""The heat equation on all CPU cores."""

import numpy as np
from numba import njit, prange


@njit(parallel=True)
def step(old, new, rate):
    n = len(old)
    for i in prange(1, n - 1):
        north, row, south, result = old[i - 1], old[i], old[i + 1], new[i]
        for west in range(n - 2):
            j = west + 1
            around = north[j] + south[j] + row[west] + row[j + 1]
            result[j] = row[j] + rate * (around - np.float32(4) * row[j])


def solve_heat(initial, diffusivity, dx, dt, steps):
    rate = np.float32(diffusivity * dt / dx**2)
    old, new = initial.copy(), initial.copy()
    for _ in range(steps):
        step(old, new, rate)
        old, new = new, old
    return old
