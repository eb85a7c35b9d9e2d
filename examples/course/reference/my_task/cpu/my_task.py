"""One CPU core: the baseline for speedups. Students get this one."""

import numpy as np
from numba import njit


@njit
def fill(x, y):
    for i in range(x.size):
        y[i] = x[i] * x[i] + x[i]


def my_task(x):
    y = np.empty_like(x)
    fill(x, y)
    return y
