# expect: wrong-result score=0 says="one step short"
from numba import cuda


@cuda.jit
def euler(u0, u1, k):
    j, i = cuda.grid(2)
    if 1 <= i < u0.shape[0] - 1 and 1 <= j < u0.shape[1] - 1:
        uxx = u0[i, j - 1] - 2 * u0[i, j] + u0[i, j + 1]
        uyy = u0[i - 1, j] - 2 * u0[i, j] + u0[i + 1, j]
        u1[i, j] = u0[i, j] + k * (uxx + uyy)


def solve_heat(initial, diffusivity, dx, dt, steps):
    u0, u1 = cuda.to_device(initial), cuda.to_device(initial)
    config = (initial.shape[1] // 32 + 1, initial.shape[0] // 8 + 1), (32, 8)
    for _ in range(1, steps):
        euler[config](u0, u1, diffusivity * dt / dx**2)  # blame
        u0, u1 = u1, u0
    return u0.copy_to_host()
