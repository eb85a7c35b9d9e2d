"""A sum on one CPU core: the baseline for speedups."""

from numba import njit


@njit
def reduce_sum(values):
    total = 0.0
    for i in range(values.size):
        total += values[i]
    return total
