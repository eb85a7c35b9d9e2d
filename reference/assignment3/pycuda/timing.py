"""A tiled matrix product, with its three phases timed by events."""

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


def timed_matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    sizes = (np.int32(m), np.int32(k), np.int32(n))
    grid = (math.ceil(n / TILE), math.ceil(m / TILE))
    c = np.empty((m, n), np.float32)
    device_a, device_b, device_c = (cuda.mem_alloc(array.nbytes) for array in (a, b, c))
    start, uploaded, multiplied, downloaded = (cuda.Event() for _ in range(4))

    start.record()
    cuda.memcpy_htod(device_a, a)
    cuda.memcpy_htod(device_b, b)
    uploaded.record()

    multiply(device_a, device_b, device_c, *sizes, block=(TILE, TILE, 1), grid=grid)
    multiplied.record()

    cuda.memcpy_dtoh(c, device_c)
    downloaded.record()

    downloaded.synchronize()  # an event has no time until it has happened
    return c, {
        "h2d_ms": start.time_till(uploaded),
        "kernel_ms": uploaded.time_till(multiplied),
        "d2h_ms": multiplied.time_till(downloaded),
    }
