"""The N-body potential on all CPU cores."""

import math

import numpy as np
from numba import njit, prange


@njit(parallel=True)
def calculate_potential(position):
    n = len(position)
    potential = np.empty(n)
    for i in prange(n):
        total = 0.0
        for j in range(n):
            if j != i:
                dx = position[j, 0] - position[i, 0]
                dy = position[j, 1] - position[i, 1]
                dz = position[j, 2] - position[i, 2]
                total += 1 / math.sqrt(dx * dx + dy * dy + dz * dz)
        potential[i] = -total / n
    return potential
