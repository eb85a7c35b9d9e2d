# expect: invalid-launch score=0
import numpy as np
from numba import cuda


@cuda.jit
def gpu_sum(first, second, result):
    pos = cuda.grid(1)
    if pos < result.size:
        result[pos] = first[pos] + second[pos]


def vector_add(a, b):
    threads_per_block = 64
    blocks_per_grid = np.ceil(a.size / threads_per_block)
    result = cuda.device_array(a.size, np.float32)
    gpu_sum[blocks_per_grid, threads_per_block](a, b, result)  # blame
    return result.copy_to_host()
