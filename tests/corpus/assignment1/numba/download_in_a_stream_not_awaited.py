# expect: missing-sync
import numpy as np
from numba import cuda


@cuda.jit
def plus(u, v, w):
    i = cuda.grid(1)
    if i < w.size:
        w[i] = u[i] + v[i]


def vector_add(a, b):
    s = cuda.stream()
    host = cuda.pinned_array_like(a)
    u, v = cuda.to_device(a, stream=s), cuda.to_device(b, stream=s)
    w = cuda.device_array_like(a, stream=s)
    plus[-(-a.size // 256), 256, s](u, v, w)
    w.copy_to_host(host, stream=s)  # blame
    return np.array(host)  # blame
