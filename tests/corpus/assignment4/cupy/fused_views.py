# expect: right
import cupy as cp


@cp.fuse()
def update(centre, north, south, east, west, rate):
    return centre + rate * (north + south + east + west - 4 * centre)


def solve_heat(initial, diffusivity, dx, dt, steps):
    u, rate = cp.asarray(initial), cp.float32(diffusivity * dt / dx / dx)
    for _ in range(steps):
        inner = update(u[1:-1, 1:-1], u[:-2, 1:-1], u[2:, 1:-1], u[1:-1, 2:], u[1:-1, :-2], rate)
        u = cp.pad(inner, 1)
    return u
