# expect: right
import math

import numpy as np
from numba import cuda


@cuda.jit(device=True)
def d(p, q):
    return math.sqrt((p[0] - q[0]) ** 2 + (p[1] - q[1]) ** 2 + (p[2] - q[2]) ** 2)


@cuda.jit
def k(p, o):
    i, j = cuda.grid(2)
    if i < j < p.shape[0]:
        t = 1 / d(p[i], p[j])
        cuda.atomic.add(o, i, t)
        cuda.atomic.add(o, j, t)


def calculate_potential(position):
    n = len(position)
    o = np.zeros(n)
    k[(n // 16 + 1, n // 16 + 1), (16, 16)](position, o)
    return -o / n
