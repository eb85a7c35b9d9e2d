# expect: right
import numpy as np
from numba import cuda, float32


@cuda.jit
def row_times_matrix(a, b, c):
    """A block takes one row of a. Threads with no column leave: nobody needs their data."""
    piece = cuda.shared.array(32, float32)
    row, col = cuda.blockIdx.y, cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    if col >= c.shape[1]:
        return
    total = float32(0)
    for base in range(0, a.shape[1], 32):
        length = min(32, a.shape[1] - base)
        if cuda.threadIdx.x == 0:
            for k in range(length):
                piece[k] = a[row, base + k]
        cuda.syncthreads()
        for k in range(length):
            total += piece[k] * b[base + k, col]
        cuda.syncthreads()
    c[row, col] = total


def matmul(a, b):
    shapes = a.shape, b.shape, (a.shape[0], b.shape[1])
    host = [cuda.mapped_array(shape, np.float32) for shape in shapes]
    host[0][:], host[1][:] = a, b
    device = [cuda.to_device(array) for array in host]
    row_times_matrix[(b.shape[1] // 64 + 1, a.shape[0]), 64](*device)
    cuda.synchronize()
    return np.array(host[2])
