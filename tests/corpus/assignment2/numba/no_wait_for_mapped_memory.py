# expect: missing-sync score=0
import numpy as np
from numba import cuda, float32


@cuda.jit
def mm(a, b, c):
    j, i = cuda.grid(2)
    if i < c.shape[0] and j < c.shape[1]:
        s = float32(0)
        for k in range(b.shape[0]):
            s += a[i, k] * b[k, j]
        c[i, j] = s


def to_mapped(x):
    m = cuda.mapped_array_like(x)
    m[...] = x
    return m


def matmul(a, b):
    ma, mb = to_mapped(a), to_mapped(b)
    mc = cuda.mapped_array((a.shape[0], b.shape[1]), dtype=np.float32)
    mm[(b.shape[1] // 16 + 1, a.shape[0] // 16 + 1), (16, 16)](ma, mb, mc)  # blame
    return mc.copy()  # blame
