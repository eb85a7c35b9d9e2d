# expect: wrong-result score=0
import numpy as np
from numba import cuda


@cuda.jit
def heat_step(grid, out, factor):
    c, r = cuda.grid(2)
    if 0 < r < grid.shape[0] - 1 and 0 < c < grid.shape[1] - 1:
        total = grid[r - 1, c] + grid[r + 1, c] + grid[r, c - 1] + grid[r, c + 1]
        out[r, c] = grid[r, c] + factor * (total - 4 * grid[r, c])  # blame


def solve_heat(initial, diffusivity, dx, dt, steps):
    factor = np.float32(diffusivity * dt / dx * 2)
    a, b = cuda.to_device(initial), cuda.to_device(np.zeros_like(initial))
    for _ in range(steps):
        heat_step[(len(a) // 16 + 1, len(a) // 16 + 1), (16, 16)](a, b, factor)
        a, b = b, a
    return a.copy_to_host()
