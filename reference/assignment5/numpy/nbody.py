"""The N-body potential in NumPy, one body at a time."""

import numpy as np


def calculate_potential(position):
    n = len(position)
    x, y, z = np.ascontiguousarray(position.T)
    potential = np.empty(n)
    for i in range(n):
        distance = np.sqrt((x - x[i]) ** 2 + (y - y[i]) ** 2 + (z - z[i]) ** 2)
        distance[i] = np.inf
        potential[i] = -np.sum(1 / distance) / n
    return potential
