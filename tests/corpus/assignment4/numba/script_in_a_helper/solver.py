import numpy as np
from numba import cuda


@cuda.jit
def st(u, v, r):
    j, i = cuda.grid(2)
    if 0 < i < u.shape[0] - 1 and 0 < j < u.shape[1] - 1:
        v[i, j] = u[i, j] + r * (
            u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - 4 * u[i, j]
        )


def solve_heat(initial, diffusivity, dx, dt, steps):
    u = cuda.to_device(initial)
    v = cuda.to_device(initial)
    g = len(initial) // 16 + 1
    for _ in range(steps):
        st[(g, g), (16, 16)](u, v, np.float32(diffusivity * dt / dx**2))
        u, v = v, u
    return u.copy_to_host()


print(solve_heat(np.load("plate.npy"), 1, 1, 0.1, 10))  # blame
