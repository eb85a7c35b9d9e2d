# expect: right
import cupy as cp
from cupyx.scipy import ndimage


def solve_heat(initial, diffusivity, dx, dt, steps):
    r = diffusivity * dt / dx**2
    weights = cp.array([[0, r, 0], [r, 1 - 4 * r, r], [0, r, 0]])
    field = cp.asarray(initial)
    for _ in range(steps):
        field = ndimage.convolve(field, weights, mode="constant")
        field[0] = field[-1] = field[:, 0] = field[:, -1] = 0
    return field.get()
