# expect: input-modified
import cupy

plus = cupy.ElementwiseKernel("T x, T y", "T z", "z = x + y", "plus")


def vector_add(a, b):
    total = plus(cupy.asarray(a), cupy.asarray(b))
    c = a.reshape(-1)
    total.get(out=c)  # blame
    return c
