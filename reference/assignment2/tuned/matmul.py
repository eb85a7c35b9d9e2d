"""A product on host memory, where the bus is the limit.

Every block fetches its rows of a and its columns of b over the bus, so the larger its tile of c,
the less crosses in all. Each thread keeps 8 × 8 cells of that tile in registers.
"""

import math

import cupy as cp
import cupyx
import numpy as np

HEIGHT, WIDTH = 128, 256
DEPTH = 32  # of a slice, along k: 128 bytes of a row, which cross the bus together

multiply = cp.RawKernel(
    r"""
    constexpr int ACROSS = WIDTH / 8, DOWN = HEIGHT / 8;  // threads

    extern "C" __global__ __launch_bounds__(ACROSS * DOWN)
    void multiply(const float* __restrict__ a, const float* __restrict__ b, float* c,
                  int m, int k, int n) {
        __shared__ float slice_a[HEIGHT][DEPTH];
        __shared__ float slice_b[DEPTH][WIDTH];
        int top = blockIdx.y * HEIGHT, left = blockIdx.x * WIDTH;
        int x = threadIdx.x, y = threadIdx.y, thread = y * ACROSS + x;

        float total[8][8] = {};
        for (int start = 0; start < k; start += DEPTH) {
            for (int i = thread; i < HEIGHT * DEPTH; i += ACROSS * DOWN) {
                size_t row = top + i / DEPTH, column = start + i % DEPTH;
                slice_a[i / DEPTH][i % DEPTH] = row < m && column < k ? a[row * k + column] : 0;
            }
            for (int i = thread; i < DEPTH * WIDTH; i += ACROSS * DOWN) {
                size_t row = start + i / WIDTH, column = left + i % WIDTH;
                slice_b[i / WIDTH][i % WIDTH] = row < k && column < n ? b[row * n + column] : 0;
            }
            __syncthreads();  // the slices are full
            #pragma unroll 1
            for (int step = 0; step < min(DEPTH, k - start); step++) {
                #pragma unroll
                for (int i = 0; i < 64; i++) {
                    total[i / 8][i % 8] +=
                        slice_a[y + i / 8 * DOWN][step] * slice_b[step][x + i % 8 * ACROSS];
                }
            }
            __syncthreads();  // everyone has finished with them
        }

        #pragma unroll
        for (int i = 0; i < 64; i++) {
            size_t row = top + y + i / 8 * DOWN, column = left + x + i % 8 * ACROSS;
            if (row < m && column < n) {
                c[row * n + column] = total[i / 8][i % 8];
            }
        }
    }
    """,
    "multiply",
    options=(f"-DHEIGHT={HEIGHT}", f"-DWIDTH={WIDTH}", f"-DDEPTH={DEPTH}"),
)


def matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    # CuPy's pinned memory is mapped too, at the same address on the GPU as on the host.
    mapped_a = cupyx.empty_like_pinned(a)
    mapped_b = cupyx.empty_like_pinned(b)
    mapped_c = cupyx.empty_pinned((m, n), np.float32)
    mapped_a[:] = a
    mapped_b[:] = b

    blocks = (math.ceil(n / WIDTH), math.ceil(m / HEIGHT))
    pointers = (mapped_a.ctypes.data, mapped_b.ctypes.data, mapped_c.ctypes.data)
    multiply(blocks, (WIDTH // 8, HEIGHT // 8), (*pointers, cp.int32(m), cp.int32(k), cp.int32(n)))
    cp.cuda.Device().synchronize()  # there is no copy back to do the waiting
    return np.array(mapped_c)
