"""Vector addition on all CPU cores."""

import numpy as np
from numba import njit, prange


@njit(parallel=True)
def add(a, b, c):
    for i in prange(a.size):
        c[i] = a[i] + b[i]


def vector_add(a, b):
    c = np.empty_like(a)  # NumPy asks for large pages, which are quicker to fill than Numba's
    add(a, b, c)
    return c
