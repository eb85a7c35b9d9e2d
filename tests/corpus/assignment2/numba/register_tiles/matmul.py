# expect: right
import numpy as np
from kernels import mm
from numba import cuda


def pad(x, r, c):
    m = cuda.mapped_array((r, c), np.float32, wc=True)
    m.fill(0)
    m[: x.shape[0], : x.shape[1]] = x
    return m


def up(v):
    return (v + 63) // 64 * 64


def matmul(a, b):
    m, k = a.shape
    n = b.shape[1]
    A = pad(a, up(m), up(k))
    B = pad(b, up(k), up(n))
    C = cuda.mapped_array((up(m), up(n)), np.float32)
    s = cuda.stream()
    with s.auto_synchronize():
        mm[(up(n) // 64, up(m) // 64), (16, 16), s](A, B, C)
    return C[:m, :n]
