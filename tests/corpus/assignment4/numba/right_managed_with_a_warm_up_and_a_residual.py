# expect: right
import numpy as np
from numba import cuda


@cuda.jit
def diffuse(u, new, rate, largest_change):
    x, y = cuda.grid(2)
    if 0 < x < u.shape[1] - 1 and 0 < y < u.shape[0] - 1:
        around = u[y, x - 1] + u[y, x + 1] + u[y - 1, x] + u[y + 1, x]
        change = rate * (around - np.float32(4) * u[y, x])
        new[y, x] = u[y, x] + change
        cuda.atomic.max(largest_change, 0, abs(change))


def solve_heat(initial, diffusivity, dx, dt, steps):
    u, new = (cuda.managed_array(initial.shape, np.float32) for _ in range(2))
    largest_change = cuda.managed_array(1, np.float32)
    rate = np.float32(diffusivity * dt / dx**2)
    launch = diffuse[(-(-len(initial) // 16),) * 2, (16, 16)]

    u[:] = new[:] = largest_change[:] = 0
    launch(u, new, rate, largest_change)
    cuda.synchronize()

    u[:] = new[:] = initial
    for _ in range(steps):
        largest_change[0] = 0
        launch(u, new, rate, largest_change)
        cuda.synchronize()
        u, new = new, u
    return np.array(u)
