# expect: copy-in-loop score=70
import math

from numba import cuda


@cuda.jit
def update(now, nxt, s):
    x, y = cuda.grid(2)
    if 0 < x < now.shape[1] - 1 and 0 < y < now.shape[0] - 1:
        sides = now[y, x - 1] + now[y, x + 1] + now[y - 1, x] + now[y + 1, x]
        nxt[y, x] = now[y, x] + s * (sides - 4 * now[y, x])


def solve_heat(initial, diffusivity, dx, dt, steps):
    now, nxt = initial.copy(), initial.copy()
    bpg = math.ceil(len(now) / 16)
    for _ in range(steps):
        update[(bpg, bpg), (16, 16)](now, nxt, diffusivity * dt / dx**2)  # blame
        now, nxt = nxt, now
    return now
