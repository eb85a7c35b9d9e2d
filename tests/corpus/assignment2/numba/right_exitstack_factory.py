# expect: right
import contextlib
import functools
import math

import numba as nb
import numpy as np
from numba import cuda


@cuda.jit(device=True, inline=True)
def fetch(m, i, j):
    return m[i, j] if i < m.shape[0] and j < m.shape[1] else nb.float32(0)


@functools.lru_cache(None)
def make(t):
    @cuda.jit
    def kern(a, b, c):
        sa = cuda.shared.array((t, t), nb.float32)
        sb = cuda.shared.array((t, t), nb.float32)
        j, i = cuda.grid(2)
        x, y = cuda.threadIdx.x, cuda.threadIdx.y
        s = nb.float32(0)
        off = 0
        while off < a.shape[1]:
            cuda.syncthreads()
            sa[y, x], sb[y, x] = fetch(a, i, off + x), fetch(b, off + y, j)
            cuda.syncthreads()
            for u, v in zip(sa[y, :], sb[:, x]):  # noqa: B905
                s += u * v
            off += t
        if i < c.shape[0] and j < c.shape[1]:
            c[i, j] = s

    return kern


def matmul(a, b):
    a, b = np.array(a, order="C"), np.array(b, order="C")
    c = np.empty((len(a), b.shape[1]), "f4")
    grid = tuple(math.ceil(s / 16) for s in reversed(c.shape))
    with contextlib.ExitStack() as stack:
        views = [stack.enter_context(cuda.mapped(x)) for x in (a, b, c)]
        make(16)[grid, (16, 16)](*views)
        cuda.default_stream().synchronize()
    return c
