# expect: uninitialised-read score=0
import cupy as cp


def solve_heat(initial, diffusivity, dx, dt, steps):
    u = cp.asarray(initial)
    new = cp.empty_like(u)
    for _ in range(steps):
        around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]  # blame
        new[1:-1, 1:-1] = u[1:-1, 1:-1] + diffusivity * dt / dx**2 * (around - 4 * u[1:-1, 1:-1])
        u, new = new, u
    return u.get()
