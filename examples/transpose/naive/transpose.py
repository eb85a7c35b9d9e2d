"""A warp reads along a row, and so writes down a column."""

import math

from numba import cuda


@cuda.jit
def mirror(matrix, result):
    j, i = cuda.grid(2)
    if i < matrix.shape[0] and j < matrix.shape[1]:
        result[j, i] = matrix[i, j]  # expect: uncoalesced


def transpose(matrix):
    rows, columns = matrix.shape
    result = cuda.device_array((columns, rows), matrix.dtype)
    blocks = (math.ceil(columns / 32), math.ceil(rows / 8))
    mirror[blocks, (32, 8)](cuda.to_device(matrix), result)
    return result.copy_to_host()
