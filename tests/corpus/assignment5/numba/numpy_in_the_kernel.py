# expect: compile-error score=0
import numpy as np
from numba import cuda


@cuda.jit
def kernel(position, potential):
    i = cuda.grid(1)
    if i < len(position):
        s = 0.0
        for j in range(len(position)):
            if j != i:
                s += 1 / np.linalg.norm(position[i] - position[j])  # blame
        potential[i] = -s / len(position)


def calculate_potential(position):
    potential = np.zeros(len(position))
    kernel[len(position) // 256 + 1, 256](position, potential)
    return potential
