"""Vector addition on one CPU core: the baseline for speedups."""

import numpy as np
from numba import njit


@njit
def add(a, b, c):
    for i in range(a.size):
        c[i] = a[i] + b[i]


def vector_add(a, b):
    c = np.empty_like(a)  # NumPy asks for large pages, which are quicker to fill than Numba's
    add(a, b, c)
    return c
