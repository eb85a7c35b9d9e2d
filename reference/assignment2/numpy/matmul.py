"""A matrix product in NumPy, whose BLAS uses all CPU cores."""


def matmul(a, b):
    return a @ b
