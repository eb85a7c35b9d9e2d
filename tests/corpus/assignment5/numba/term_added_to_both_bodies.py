# expect: race
import math

import numpy as np
from numba import cuda


@cuda.jit
def pairs(pos, phi):
    i = cuda.grid(1)
    n = pos.shape[0]
    if i < n:
        for j in range(i + 1, n):
            dx, dy, dz = pos[i, 0] - pos[j, 0], pos[i, 1] - pos[j, 1], pos[i, 2] - pos[j, 2]
            term = 1 / (n * math.sqrt(dx * dx + dy * dy + dz * dz))
            phi[i] -= term  # blame
            phi[j] -= term  # blame


def calculate_potential(position):
    phi = np.zeros(len(position))
    pairs[len(position) // 64 + 1, 64](position, phi)
    return phi
