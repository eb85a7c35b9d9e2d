"""A matrix product on all CPU cores."""

import numpy as np
from numba import njit, prange


@njit(parallel=True)
def matmul(a, b):
    m, k = a.shape
    n = b.shape[1]
    c = np.zeros((m, n), np.float32)
    # In this order the inner loop walks along rows, as memory does.
    for row in prange(m):
        for inner in range(k):
            factor = a[row, inner]
            for column in range(n):
                c[row, column] += factor * b[inner, column]
    return c
