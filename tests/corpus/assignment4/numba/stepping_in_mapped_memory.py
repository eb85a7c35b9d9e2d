# expect: copy-in-loop score=70 says="mapped memory"
import numpy as np
from numba import cuda


@cuda.jit
def diffuse(u, new, rate):
    x, y = cuda.grid(2)
    if 0 < x < u.shape[1] - 1 and 0 < y < u.shape[0] - 1:
        around = u[y, x - 1] + u[y, x + 1] + u[y - 1, x] + u[y + 1, x]
        new[y, x] = u[y, x] + rate * (around - np.float32(4) * u[y, x])


def solve_heat(initial, diffusivity, dx, dt, steps):
    u, new = (cuda.mapped_array(initial.shape, np.float32) for _ in range(2))
    u[:] = new[:] = initial
    rate = np.float32(diffusivity * dt / dx**2)
    blocks = -(-len(initial) // 16)
    for _ in range(steps):
        diffuse[(blocks, blocks), (16, 16)](u, new, rate)  # blame
        u, new = new, u
    cuda.synchronize()
    return np.array(u)
