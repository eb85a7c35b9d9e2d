# expect: copy-in-loop score=70
import cupy as cp


def solve_heat(initial, diffusivity, dx, dt, steps):
    field = initial.copy()
    for _ in range(steps):
        u = cp.asarray(field)  # blame
        change = cp.diff(u, 2, axis=0)[:, 1:-1] + cp.diff(u, 2, axis=1)[1:-1]
        field[1:-1, 1:-1] = (u[1:-1, 1:-1] + diffusivity * dt / dx**2 * change).get()  # blame
    return field
