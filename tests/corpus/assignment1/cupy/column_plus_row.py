# expect: out-of-memory also=unsupported
import cupy as cp


def vector_add(a, b):
    column = cp.asarray(a).reshape(-1, 1)
    sums = column + cp.asarray(b)  # blame
    return sums.diagonal().get()
