# expect: right
import cupy as cp
import numpy as np


@cp.fuse()
def update(c, n, s, e, w, r):
    return c + r * (n + s + e + w - 4 * c)


def solve_heat(initial: np.ndarray, diffusivity, dx, dt, steps: int) -> np.ndarray:
    r = np.float32(diffusivity * dt / (dx * dx))
    u = cp.zeros((2, *initial.shape), dtype=cp.float32)
    u[0].set(np.ascontiguousarray(initial))
    mid = np.s_[1:-1]
    for t in range(steps):
        o = u[t & 1]
        u[~t & 1, mid, mid] = update(
            o[mid, mid], o[:-2, mid], o[2:, mid], o[mid, 2:], o[mid, :-2], r
        )
    return cp.asnumpy(u[steps & 1])
