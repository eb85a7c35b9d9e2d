"""A tiled matrix product that works straight on host memory."""

import math

import numpy as np
import pycuda.autoinit  # noqa: F401 (it makes the context)
import pycuda.driver as cuda
from pycuda.compiler import SourceModule

TILE = 16

module = SourceModule(
    r"""
    // Each block computes one tile of c, from one tile of a and one of b at a time.
    __global__ void multiply(const float* a, const float* b, float* c, int m, int k, int n) {
        __shared__ float tile_a[TILE][TILE];
        __shared__ float tile_b[TILE][TILE];
        // x runs along a row, so that neighbouring threads read neighbouring cells.
        int x = threadIdx.x, y = threadIdx.y;
        int column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;

        float total = 0;
        for (int start = 0; start < k; start += TILE) {
            // Threads outside c stay, because the others need the cells that they load.
            tile_a[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
            tile_b[y][x] = start + y < k && column < n ? b[(start + y) * n + column] : 0;
            __syncthreads();  // the tiles are full
            for (int i = 0; i < TILE; i++) {
                total += tile_a[y][i] * tile_b[i][x];
            }
            __syncthreads();  // everyone has finished with them
        }

        if (row < m && column < n) {
            c[row * n + column] = total;
        }
    }
    """,
    options=[f"-DTILE={TILE}"],
)
multiply = module.get_function("multiply")


def mapped(shape):
    return cuda.pagelocked_empty(shape, np.float32, mem_flags=cuda.host_alloc_flags.DEVICEMAP)


def address_on_gpu(array):
    return np.intp(array.base.get_device_pointer())


def matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    mapped_a, mapped_b, mapped_c = mapped((m, k)), mapped((k, n)), mapped((m, n))
    mapped_a[:] = a
    mapped_b[:] = b

    pointers = (address_on_gpu(mapped_a), address_on_gpu(mapped_b), address_on_gpu(mapped_c))
    sizes = (np.int32(m), np.int32(k), np.int32(n))
    grid = (math.ceil(n / TILE), math.ceil(m / TILE))
    multiply(*pointers, *sizes, block=(TILE, TILE, 1), grid=grid)
    cuda.Context.synchronize()  # there is no copy back to do the waiting
    return np.array(mapped_c)
