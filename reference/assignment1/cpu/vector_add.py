"""Vector addition on one CPU core: the baseline for speedups."""

import numpy as np
from numba import njit


@njit
def vector_add(a, b):
    c = np.empty_like(a)
    for i in range(a.size):
        c[i] = a[i] + b[i]
    return c
