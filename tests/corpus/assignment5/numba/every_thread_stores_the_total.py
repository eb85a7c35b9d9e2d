# expect: right
import math

import numpy as np
from numba import cuda, float64


@cuda.jit
def k(p, o):
    s = cuda.shared.array(1, float64)
    i = cuda.blockIdx.x
    t = cuda.threadIdx.x
    if t == 0:
        s[0] = 0
    cuda.syncthreads()
    for j in range(t, p.shape[0], cuda.blockDim.x):
        if j != i:
            cuda.atomic.add(
                s,
                0,
                1
                / math.sqrt(
                    (p[i, 0] - p[j, 0]) ** 2 + (p[i, 1] - p[j, 1]) ** 2 + (p[i, 2] - p[j, 2]) ** 2
                ),
            )
    cuda.syncthreads()
    o[i] = -s[0] / p.shape[0]


def calculate_potential(position):
    n = len(position)
    o = np.empty(n)
    k[n, 256](position, o)
    return o
