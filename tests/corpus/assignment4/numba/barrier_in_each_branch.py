# expect: divergent-barrier hangs
from numba import cuda


@cuda.jit
def advance(old, new, r):
    j, i = cuda.grid(2)
    n = old.shape[0]
    if 0 < i < n - 1 and 0 < j < n - 1:
        around = old[i - 1, j] + old[i + 1, j] + old[i, j - 1] + old[i, j + 1]
        cuda.syncthreads()  # blame
        new[i, j] = (1 - 4 * r) * old[i, j] + r * around
    elif i < n and j < n:
        new[i, j] = 0
        cuda.syncthreads()  # blame


def solve_heat(initial, diffusivity, dx, dt, steps):
    fields = [cuda.to_device(initial), cuda.device_array_like(initial)]
    side = len(initial) // 8 + 1
    for _ in range(steps):
        advance[(side, side), (8, 8)](*fields, diffusivity * dt / dx**2)
        fields.reverse()
    return fields[0].copy_to_host()
