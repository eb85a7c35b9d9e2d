"""A tiled transpose with three things to mend. Try: grade run transpose.py 512"""

import sys

import numpy as np
from numba import cuda, float32

TILE = 32


@cuda.jit
def transpose(source, target):
    tile = cuda.shared.array((TILE, TILE), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    left, top = cuda.blockIdx.x * TILE, cuda.blockIdx.y * TILE
    tile[y, x] = source[top + y, left + x] * 0.1
    target[left + y, top + x] = tile[x, y]


size = int(sys.argv[1]) if sys.argv[1:] else 256
matrix = np.random.default_rng(0).random((size, size), np.float32)
result = cuda.device_array_like(matrix)
transpose[(size // TILE, size // TILE), (TILE, TILE)](cuda.to_device(matrix), result)
print("Right:", np.allclose(result.copy_to_host(), matrix.T * 0.1))
