# expect: right
import numpy as np
from numba import cuda


@cuda.jit("void(float32[:], float32[:], float32[:])")
def k(a, b, c):
    for i in range(cuda.grid(1), a.size, cuda.gridsize(1)):
        c[i] = a[i] + b[i]


def vector_add(a, b):
    sm = cuda.get_current_device().MULTIPROCESSOR_COUNT
    c = np.empty_like(a)
    k[32 * sm, 256](a, b, c)
    assert np.allclose(c, a + b), "mismatch"
    print("ok", c[:3])
    return c
