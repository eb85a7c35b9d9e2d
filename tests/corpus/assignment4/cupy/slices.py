# expect: right
import cupy as cp


def solve_heat(initial, diffusivity, dx, dt, steps):
    u = cp.array(initial)
    for _ in range(steps):
        laplacian = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
        u[1:-1, 1:-1] += diffusivity * dt / dx**2 * laplacian
    return cp.asnumpy(u)
