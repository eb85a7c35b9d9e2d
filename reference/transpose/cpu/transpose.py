"""A transpose on one CPU core: the baseline for speedups."""

import numpy as np
from numba import njit


@njit
def mirror(matrix, result):
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            result[j, i] = matrix[i, j]


def transpose(matrix):
    result = np.empty(matrix.shape[::-1], matrix.dtype)
    mirror(matrix, result)
    return result
