# expect: right
import statistics
from collections import defaultdict
from contextlib import contextmanager

import numpy as np
from numba import cuda, float32


@cuda.jit
def product(a, b, c):
    j, i = cuda.grid(2)
    if i >= c.shape[0] or j >= c.shape[1]:
        return
    t = float32(0)
    for p in range(b.shape[0]):
        t += a[i, p] * b[p, j]
    c[i, j] = t


def timed_matmul(a, b):
    s = cuda.stream()
    laps = defaultdict(list)

    @contextmanager
    def lap(name):
        e0, e1 = cuda.event(timing=True), cuda.event(timing=True)
        e0.record(s)
        yield
        e1.record(s)
        laps[name].append((e0, e1))

    with lap("h2d_ms"):
        da, db = [cuda.to_device(x, stream=s) for x in (a, b)]
    dc = cuda.device_array((a.shape[0], b.shape[1]), np.float32, stream=s)
    go = product[((dc.shape[1] + 31) // 32, (dc.shape[0] + 7) // 8), (32, 8), s]
    for _ in range(4):
        with lap("kernel_ms"):
            go(da, db, dc)
    del laps["kernel_ms"][0]
    with lap("d2h_ms"):
        c = dc.copy_to_host(stream=s)
    s.synchronize()
    return c, {
        k: round(statistics.median(x.elapsed_time(y) for x, y in v), 3) for k, v in laps.items()
    }
