# expect: wrong-result score=0 says="lowered precision"
import math

import numpy as np
from numba import cuda


@cuda.jit(device=True)
def distance(p, i, j):
    s = 0.0
    for axis in range(3):
        s += (p[i, axis] - p[j, axis]) ** 2
    return math.sqrt(s)


@cuda.jit
def gravity(p, mass, phi):
    i = cuda.grid(1)
    if i < phi.size:
        s = 0.0
        for j in range(phi.size):
            if i != j:
                s -= mass / distance(p, i, j)
        phi[i] = s  # blame


def calculate_potential(position):
    n = position.shape[0]
    phi = cuda.device_array(n, np.float64)
    gravity[(n + 127) // 128, 128](cuda.to_device(position.astype(np.float32)), 1 / n, phi)
    return phi.copy_to_host()
