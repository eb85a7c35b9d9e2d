"""The second rung: the first threads add, but their cells crowd into a few banks."""

import math

import numpy as np
from numba import cuda, float32

THREADS = 256


@cuda.jit
def block_sums(values, sums):
    cells = cuda.shared.array(THREADS, float32)
    i, t = cuda.grid(1), cuda.threadIdx.x
    cells[t] = values[i] if i < values.size else float32(0)
    cuda.syncthreads()
    stride = 1
    while stride < cuda.blockDim.x:
        left = 2 * stride * t
        if left < cuda.blockDim.x:
            cells[left] += cells[left + stride]  # expect: bank-conflict
        cuda.syncthreads()
        stride *= 2
    if t == 0:
        sums[cuda.blockIdx.x] = cells[0]


def reduce_sum(values):
    blocks = math.ceil(values.size / THREADS)
    sums = cuda.device_array(blocks, np.float32)
    block_sums[blocks, THREADS](cuda.to_device(values), sums)
    return sums.copy_to_host().sum()
