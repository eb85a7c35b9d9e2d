# expect: copy-in-loop score=70
import numpy as np
from numba import cuda

CHUNK = 65536


@cuda.jit
def add_chunk(a, b, c):
    i = cuda.grid(1)
    if i < c.size:
        c[i] = a[i] + b[i]


def vector_add(a, b):
    c = np.empty_like(a)
    for start in range(0, a.size, CHUNK):
        part = slice(start, start + CHUNK)
        add_chunk[CHUNK // 256, 256](a[part], b[part], c[part])  # blame
    return c
