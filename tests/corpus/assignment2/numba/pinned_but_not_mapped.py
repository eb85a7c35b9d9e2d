# expect: not-zero-copy score=65
import numpy as np
from numba import cuda, float32


@cuda.jit
def dot_rows(left, right, out):
    cell = cuda.grid(1)
    if cell < out.size:
        r, c = divmod(cell, out.shape[1])
        value = float32(0)
        for k in range(left.shape[1]):
            value += left[r, k] * right[k, c]
        out[r, c] = value


def matmul(a, b):
    left, right = cuda.pinned_array_like(a), cuda.pinned_array_like(b)
    left[:], right[:] = a, b
    out = cuda.pinned_array((len(a), b.shape[1]), np.float32)
    dot_rows[out.size // 128 + 1, 128](left, right, out)  # blame
    cuda.synchronize()
    return out
