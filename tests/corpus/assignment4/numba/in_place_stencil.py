# expect: race score=47
import math

import numpy as np
from numba import cuda


@cuda.jit
def relax(T, c):
    col, row = cuda.grid(2)
    if row < 1 or col < 1 or row > T.shape[0] - 2 or col > T.shape[1] - 2:
        return
    near = T[row - 1, col] + T[row + 1, col] + T[row, col - 1] + T[row, col + 1]  # blame
    T[row, col] += c * (near - 4 * T[row, col])  # blame


def solve_heat(initial, diffusivity, dx, dt, steps):
    T = cuda.to_device(initial)
    g = math.ceil(initial.shape[0] / 16)
    for _ in range(steps):
        relax[(g, g), (16, 16)](T, np.float32(diffusivity * dt / dx**2))
    return T.copy_to_host()
