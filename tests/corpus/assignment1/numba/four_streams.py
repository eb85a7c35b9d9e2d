# expect: right
import numpy as np
from numba import cuda


@cuda.jit
def k(a, b, c):
    i = cuda.grid(1)
    if i < c.size:
        c[i] = a[i] + b[i]


def vector_add(a, b):
    n = len(a)
    out = cuda.pinned_array(n, np.float32)
    ss = [cuda.stream() for _ in range(4)]
    ch = -(-n // 4)
    keep = []
    with cuda.pinned(a, b):
        for j, s in enumerate(ss):
            lo, hi = j * ch, min(n, (j + 1) * ch)
            if lo >= hi:
                break
            da = cuda.to_device(a[lo:hi], stream=s)
            db = cuda.to_device(b[lo:hi], stream=s)
            dc = cuda.device_array(hi - lo, np.float32, stream=s)
            k[(hi - lo + 127) // 128, 128, s](da, db, dc)
            dc.copy_to_host(out[lo:hi], stream=s)
            keep.append((da, db, dc))
        cuda.synchronize()
    return out
