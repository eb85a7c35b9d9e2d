# expect: input-modified score=75
from numba import cuda


@cuda.jit
def increment(total, extra):
    i = cuda.grid(1)
    if i < total.size:
        total[i] += extra[i]


def vector_add(a, b):
    total = cuda.to_device(a)
    increment.forall(a.size)(total, cuda.to_device(b))
    total.copy_to_host(a)  # blame
    return a
