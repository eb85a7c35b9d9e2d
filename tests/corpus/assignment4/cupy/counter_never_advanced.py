# expect: timeout hangs
import cupy as cp


def solve_heat(initial, diffusivity, dx, dt, steps):
    u, done = cp.asarray(initial), 0
    while done < steps:  # blame
        ring = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]  # blame
        u[1:-1, 1:-1] += diffusivity * dt / dx**2 * (ring - 4 * u[1:-1, 1:-1])  # blame
    done += 1
    return u.get()
