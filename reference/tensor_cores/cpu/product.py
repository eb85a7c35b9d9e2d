from numba import njit


@njit
def multiply(a, b, c, m, k, n):
    c[:] = 0
    for row in range(m):
        for i in range(k):
            factor = a[row, i]
            for column in range(n):
                c[row, column] += factor * b[i, column]
