# expect: library-call score=60
import cupy as cp


def matmul(a, b):
    return cp.dot(cp.asarray(a), cp.asarray(b)).get()  # blame
