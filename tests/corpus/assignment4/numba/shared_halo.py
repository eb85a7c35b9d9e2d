# expect: right
from numba import cuda, float32


@cuda.jit
def st(u, v, r):
    s = cuda.shared.array((18, 18), float32)
    x, y = cuda.grid(2)
    tx = cuda.threadIdx.x + 1
    ty = cuda.threadIdx.y + 1
    n = u.shape[0]
    if x < n and y < n:
        s[ty, tx] = u[y, x]
        if tx == 1 and x > 0:
            s[ty, 0] = u[y, x - 1]
        if tx == 16 and x < n - 1:
            s[ty, 17] = u[y, x + 1]
        if ty == 1 and y > 0:
            s[0, tx] = u[y - 1, x]
        if ty == 16 and y < n - 1:
            s[17, tx] = u[y + 1, x]
    cuda.syncthreads()
    if 0 < x < n - 1 and 0 < y < n - 1:
        v[y, x] = s[ty, tx] + r * (
            s[ty - 1, tx] + s[ty + 1, tx] + s[ty, tx - 1] + s[ty, tx + 1] - 4 * s[ty, tx]
        )


def solve_heat(initial, diffusivity, dx, dt, steps):
    u = cuda.to_device(initial)
    v = cuda.device_array_like(u)
    v[:] = 0
    g = (len(initial) + 15) // 16
    for t in range(steps):
        st[(g, g), (16, 16)](u, v, diffusivity * dt / dx**2)
        u.copy_to_device(v)
        if t % 10 == 0:
            print(t, u[1, 1])
    return u.copy_to_host()
