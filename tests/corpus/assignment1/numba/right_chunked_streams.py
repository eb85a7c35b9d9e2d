# expect: right
import itertools

import numpy as np
from numba import cuda

PIECES = 3


@cuda.jit("void(float32[::1], float32[::1])")
def accumulate(x, y):
    for i in range(cuda.grid(1), len(x), cuda.gridsize(1)):
        x[i] += y[i]


def vector_add(a, b):
    out = cuda.pinned_array(len(a), dtype=np.float32)
    cuts = np.linspace(0, len(a), PIECES + 1).astype(int)
    alive = []
    for lo, hi in itertools.pairwise(cuts):
        if lo == hi:
            continue
        s = cuda.stream()
        x = cuda.to_device(np.ascontiguousarray(a[lo:hi]), stream=s)
        y = cuda.to_device(np.ascontiguousarray(b[lo:hi]), stream=s)
        accumulate[int(-(-(hi - lo) // 128)), 128, s](x, y)
        x.copy_to_host(out[lo:hi], stream=s)
        alive.append((s, x, y))
    for s, *_ in alive:
        s.synchronize()
    return np.array(out)
