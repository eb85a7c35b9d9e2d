# expect: right
import math

import numpy as np
from numba import cuda


@cuda.jit
def k(a, b):
    i = cuda.grid(1)
    if i < a.size:
        cuda.atomic.add(a, i, b[i])


def vector_add(a, b):
    if not cuda.is_available():
        raise RuntimeError
    cuda.select_device(0)
    cuda.detect()
    print(cuda.current_context().get_memory_info())
    m = cuda.managed_array(a.shape, np.float32)
    m[:] = a
    k[math.ceil(a.size / 1024), 1024](m, cuda.to_device(b))
    cuda.synchronize()
    return m.copy()
