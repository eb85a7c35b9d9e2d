# expect: right
import cupy as cp
from numba import cuda


@cuda.jit
def step(u, v, r):
    j, i = cuda.grid(2)
    if 1 <= i < u.shape[0] - 1 and 1 <= j < u.shape[1] - 1:
        v[i, j] = u[i, j] + r * (
            u[i + 1, j] + u[i - 1, j] + u[i, j + 1] + u[i, j - 1] - 4 * u[i, j]
        )


def solve_heat(initial, diffusivity, dx, dt, steps):
    u = cp.asarray(initial)
    v, blocks = cp.zeros_like(u), len(u) // 16 + 1
    for _ in range(steps):
        step[(blocks, blocks), (16, 16)](u, v, diffusivity * dt / dx**2)
        u, v = v, u
    return u.get()
