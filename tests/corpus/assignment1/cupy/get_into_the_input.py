# expect: input-modified score=75
import cupy as cp


def vector_add(a, b):
    total = cp.asarray(a)
    total += cp.asarray(b)
    total.get(out=b)  # blame
    return b
