"""Right, and slower than one CPU core: the field crosses the bus at every step."""

import numpy as np
from numba import cuda


@cuda.jit
def diffuse(u, result, rate):
    x, y = cuda.grid(2)
    if 1 <= x < u.shape[1] - 1 and 1 <= y < u.shape[0] - 1:
        laplacian = u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1] - 4 * u[y, x]
        result[y, x] = u[y, x] + rate * laplacian


def solve_heat(initial, diffusivity, dx, dt, steps):
    field = initial.copy()
    result = cuda.to_device(np.zeros_like(field))
    blocks = (len(field) + 15) // 16
    for _ in range(steps):
        u = cuda.to_device(field)
        diffuse[(blocks, blocks), (16, 16)](u, result, diffusivity * dt / dx**2)
        field = result.copy_to_host()
    return field


# expect: copy-in-loop at line 20
