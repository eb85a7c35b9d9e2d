"""Rungs 2 and 3, in Numba: SIMD in the inner loop, and threads in the outer one."""
# earns: 70

import math

import numpy as np
from numba import float32, njit, prange

SOFTENING = float32(0.01)


# SIMD changes the order of a sum, which fastmath allows. And it cannot stop to raise
# ZeroDivisionError, which NumPy's error model leaves out.
@njit(parallel=True, fastmath=True, error_model="numpy")
def accelerations(position, mass):
    x, y, z = position[0], position[1], position[2]
    out = np.empty_like(position)
    for i in prange(mass.size):
        ax = ay = az = float32(0)  # set inside the loop, so each thread has its own
        for j in range(mass.size):
            dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
            square = dx * dx + dy * dy + dz * dz + SOFTENING
            pull = mass[j] / (square * math.sqrt(square))
            ax += pull * dx
            ay += pull * dy
            az += pull * dz
        out[0, i], out[1, i], out[2, i] = ax, ay, az
    return out
