# expect: uninitialised-read score=0
from numba import cuda


@cuda.jit
def step(src, dst, r):
    x, y = cuda.grid(2)
    if 0 < y < src.shape[0] - 1 and 0 < x < src.shape[1] - 1:
        ring = src[y - 1, x] + src[y + 1, x] + src[y, x - 1] + src[y, x + 1]  # blame
        dst[y, x] = src[y, x] + r * (ring - 4 * src[y, x])


def solve_heat(initial, diffusivity, dx, dt, steps):
    src = cuda.to_device(initial)
    dst = cuda.device_array_like(src)
    for _ in range(steps):
        step[(len(initial) // 16 + 1,) * 2, (16, 16)](src, dst, diffusivity * dt / dx**2)
        src, dst = dst, src
    return src.copy_to_host()
