# expect: right
import cupy as cp
import cupyx
import numpy as np


def vector_add(a, b):
    out = cupyx.empty_pinned(a.shape, np.float32)
    streams = [cp.cuda.Stream(non_blocking=True) for _ in range(2)]
    middle = len(a) // 2
    for stream, part in zip(streams, (slice(middle), slice(middle, None)), strict=True):
        with stream:
            total = cp.add(cp.asarray(a[part]), cp.asarray(b[part]))
            total.get(out=out[part], blocking=False)
    for stream in streams:
        stream.synchronize()
    return out
