# expect: 60 library-call

import cupy as cp


def matmul(a, b):
    return cp.dot(cp.asarray(a), cp.asarray(b)).get()
