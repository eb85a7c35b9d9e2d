"""The three functions with Numba. Without parallel=True, prange is a plain range."""

import math

import numpy as np
from numba import get_thread_id, njit, prange


@njit(parallel=True)
def thread_numbers(x):
    roots, owners = np.empty_like(x), np.empty(x.size, np.int32)
    for i in prange(x.size):
        roots[i] = math.sqrt(x[i])
        owners[i] = get_thread_id()
    return roots, owners


@njit(parallel=True)
def vector_add(a, b):
    c = np.empty_like(a)
    for i in prange(a.size):
        c[i] = a[i] + b[i]
    return c


@njit(parallel=True)
def total(x):
    result = 0.0
    for i in prange(x.size):
        result += x[i]  # Numba gives each thread a copy, and adds the copies up at the end
    return result
