"""A sum by shuffles: within each warp, then over a block's warps, then over the blocks."""

import math

import numpy as np
from numba import cuda, float32

THREADS = 256
WARPS = THREADS // 32
ALL_LANES = 0xFFFFFFFF


@cuda.jit(device=True)
def warp_sum(value):
    """Lane 0 gets the sum of all 32 lanes' values."""
    for offset in (16, 8, 4, 2, 1):
        value += cuda.shfl_down_sync(ALL_LANES, value, offset)
    return value


@cuda.jit
def block_sums(values, sums):
    warp_sums = cuda.shared.array(WARPS, float32)
    i, t = cuda.grid(1), cuda.threadIdx.x
    # A thread past the end still takes part in the shuffles, with a zero.
    total = warp_sum(values[i] if i < values.size else float32(0))
    if t % 32 == 0:
        warp_sums[t // 32] = total
    cuda.syncthreads()
    if t < 32:
        total = warp_sum(warp_sums[t] if t < WARPS else float32(0))
        if t == 0:
            sums[cuda.blockIdx.x] = total


def reduce_sum(values):
    remaining = cuda.to_device(values)
    while remaining.size > 1:
        blocks = math.ceil(remaining.size / THREADS)
        sums = cuda.device_array(blocks, np.float32)
        block_sums[blocks, THREADS](remaining, sums)
        remaining = sums
    return remaining.copy_to_host()[0]
