from numba import njit


@njit
def matmul(a, b, out):
    for row in range(a.shape[0]):
        for k in range(a.shape[1]):
            for column in range(b.shape[1]):
                out[row, column] += a[row, k] * b[k, column]
