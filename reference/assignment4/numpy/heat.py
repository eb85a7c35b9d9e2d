"""The heat equation in NumPy: each operation is a pass over the whole plate."""

import numpy as np


def solve_heat(initial, diffusivity, dx, dt, steps):
    rate = np.float32(diffusivity * dt / dx**2)
    field = initial.copy()
    inner = field[1:-1, 1:-1]
    around = np.empty_like(inner)
    for _ in range(steps):
        np.add(field[:-2, 1:-1], field[2:, 1:-1], out=around)
        around += field[1:-1, :-2]
        around += field[1:-1, 2:]
        around *= rate
        inner *= 1 - 4 * rate
        inner += around
    return field
