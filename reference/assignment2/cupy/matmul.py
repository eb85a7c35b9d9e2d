"""A tiled matrix product that works straight on host memory."""

import math

import cupy as cp
import cupyx
import numpy as np

TILE = 16

multiply = cp.RawKernel(
    r"""
    // Each block computes one tile of c, from one tile of a and one of b at a time.
    extern "C" __global__
    void multiply(const float* a, const float* b, float* c, int m, int k, int n) {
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
    "multiply",
    options=(f"-DTILE={TILE}",),
)


def matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    # CuPy's pinned memory is mapped too, at the same address on the GPU as on the host.
    mapped_a = cupyx.empty_like_pinned(a)
    mapped_b = cupyx.empty_like_pinned(b)
    mapped_c = cupyx.empty_pinned((m, n), np.float32)
    mapped_a[:] = a
    mapped_b[:] = b

    blocks = (math.ceil(n / TILE), math.ceil(m / TILE))
    pointers = (mapped_a.ctypes.data, mapped_b.ctypes.data, mapped_c.ctypes.data)
    multiply(blocks, (TILE, TILE), (*pointers, cp.int32(m), cp.int32(k), cp.int32(n)))
    cp.cuda.Device().synchronize()  # there is no copy back to do the waiting
    return np.array(mapped_c)
