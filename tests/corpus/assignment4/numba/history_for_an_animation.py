# expect: out-of-memory also=unsupported
import numpy as np
from numba import cuda

MAX_FRAMES = 20_000


@cuda.jit
def frame(history, t, r):
    j, i = cuda.grid(2)
    n = history.shape[1]
    if i < n and j < n:
        u = history[t]
        value = 0.0
        if 0 < i < n - 1 and 0 < j < n - 1:
            value = u[i, j] + r * (
                u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - 4 * u[i, j]
            )
        history[t + 1, i, j] = value


def solve_heat(initial, diffusivity, dx, dt, steps):
    n = len(initial)
    history = cuda.device_array((MAX_FRAMES, n, n), np.float32)  # blame
    history[0].copy_to_device(initial)
    for t in range(steps):
        frame[(n // 16 + 1, n // 16 + 1), (16, 16)](history, t, diffusivity * dt / dx**2)
    return history[steps].copy_to_host()
