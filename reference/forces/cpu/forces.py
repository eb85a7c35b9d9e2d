"""Rung 1, in Numba: one core, one pair at a time. It is the baseline for speedups."""
# earns: 50

import math

import numpy as np
from numba import float32, njit

SOFTENING = float32(0.01)


@njit
def accelerations(position, mass):
    x, y, z = position[0], position[1], position[2]
    out = np.empty_like(position)
    for i in range(mass.size):
        ax = ay = az = float32(0)  # a plain 0.0 is a float64
        for j in range(mass.size):
            dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
            square = dx * dx + dy * dy + dz * dz + SOFTENING
            pull = mass[j] / (square * math.sqrt(square))
            ax += pull * dx
            ay += pull * dy
            az += pull * dz
        out[0, i], out[1, i], out[2, i] = ax, ay, az
    return out
