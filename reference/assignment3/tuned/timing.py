"""A matrix product from registers, with its three phases timed by events.

Each thread keeps 8 × 8 cells of c, so 16 cells from shared memory feed 64 multiply-adds. The next
slices of a and b are on their way from device memory while the present ones are in use.
"""

import math

import cupy as cp

TILE = 128
THREADS = 256
DEPTH = 8  # of a slice, along k

multiply = cp.RawKernel(
    r"""
    // Four cells of a row, with zeros outside the matrix.
    __device__
    float4 load4(const float* matrix, int row, int column, int rows, int columns) {
        float4 cells = make_float4(0, 0, 0, 0);
        if (row < rows && column < columns) {
            const float* first = matrix + (size_t)row * columns + column;
            if (columns % 4 == 0) return *(const float4*)first;  // a wide load must be aligned
            cells.x = first[0];
            if (column + 1 < columns) cells.y = first[1];
            if (column + 2 < columns) cells.z = first[2];
            if (column + 3 < columns) cells.w = first[3];
        }
        return cells;
    }

    __device__
    void store4(float* matrix, int row, int column, int rows, int columns, float4 cells) {
        if (row >= rows || column >= columns) return;
        float* first = matrix + (size_t)row * columns + column;
        if (columns % 4 == 0) {
            *(float4*)first = cells;
            return;
        }
        first[0] = cells.x;
        if (column + 1 < columns) first[1] = cells.y;
        if (column + 2 < columns) first[2] = cells.z;
        if (column + 3 < columns) first[3] = cells.w;
    }

    constexpr int LOADS = TILE * DEPTH / (4 * THREADS);  // by each thread, from each matrix

    extern "C" __global__ __launch_bounds__(THREADS, 2)
    void multiply(const float* __restrict__ a, const float* __restrict__ b, float* c,
                  int m, int k, int n) {
        // a's slice lies transposed. The padding spreads its columns over the banks.
        __shared__ __align__(16) float slice_a[2][DEPTH][TILE + 4];
        __shared__ __align__(16) float slice_b[2][DEPTH][TILE];
        int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
        // A thread has four squares of 4 x 4 cells, half a tile apart. A warp has 4 x 8 threads.
        int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
        int y = 4 * (warp / 2 * 4 + lane / 8), x = 4 * (warp % 2 * 8 + lane % 8);

        float4 next_a[LOADS], next_b[LOADS];
        auto fetch = [&](int start) {
            #pragma unroll
            for (int i = 0; i < LOADS; i++) {
                int cell = 4 * (threadIdx.x + i * THREADS);
                next_a[i] = load4(a, top + cell / DEPTH, start + cell % DEPTH, m, k);
                next_b[i] = load4(b, start + cell / TILE, left + cell % TILE, k, n);
            }
        };
        auto share = [&](int side) {
            #pragma unroll
            for (int i = 0; i < LOADS; i++) {
                int cell = 4 * (threadIdx.x + i * THREADS);
                slice_a[side][cell % DEPTH + 0][cell / DEPTH] = next_a[i].x;
                slice_a[side][cell % DEPTH + 1][cell / DEPTH] = next_a[i].y;
                slice_a[side][cell % DEPTH + 2][cell / DEPTH] = next_a[i].z;
                slice_a[side][cell % DEPTH + 3][cell / DEPTH] = next_a[i].w;
                *(float4*)&slice_b[side][cell / TILE][cell % TILE] = next_b[i];
            }
        };

        float total[8][8] = {};
        fetch(0);
        for (int start = 0, side = 0; start < k; start += DEPTH, side ^= 1) {
            share(side);
            __syncthreads();  // one is enough, since the next turn fills the other side
            fetch(start + DEPTH);
            #pragma unroll
            for (int step = 0; step < DEPTH; step++) {
                __align__(16) float from_a[8], from_b[8];
                #pragma unroll
                for (int half = 0; half < 2; half++) {
                    int offset = half * TILE / 2;
                    ((float4*)from_a)[half] = *(float4*)&slice_a[side][step][y + offset];
                    ((float4*)from_b)[half] = *(float4*)&slice_b[side][step][x + offset];
                }
                #pragma unroll
                for (int i = 0; i < 64; i++) {
                    total[i / 8][i % 8] += from_a[i / 8] * from_b[i % 8];
                }
            }
        }

        #pragma unroll
        for (int i = 0; i < 16; i++) {
            int row = i / 2, half = i % 2;
            const float* own = &total[row][4 * half];
            store4(c, top + y + row / 4 * TILE / 2 + row % 4, left + x + half * TILE / 2, m, n,
                   make_float4(own[0], own[1], own[2], own[3]));
        }
    }
    """,
    "multiply",
    options=(f"-DTILE={TILE}", f"-DTHREADS={THREADS}", f"-DDEPTH={DEPTH}"),
)


def timed_matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    blocks = (math.ceil(n / TILE), math.ceil(m / TILE))
    sizes = (cp.int32(m), cp.int32(k), cp.int32(n))
    device_c = cp.empty((m, n), cp.float32)
    start, uploaded, multiplied, downloaded = (cp.cuda.Event() for _ in range(4))
    multiply.compile()  # or the first launch would, inside its interval

    start.record()
    device_a = cp.asarray(a)
    device_b = cp.asarray(b)
    uploaded.record()

    multiply(blocks, (THREADS,), (device_a, device_b, device_c, *sizes))
    multiplied.record()

    c = device_c.get()
    downloaded.record()

    downloaded.synchronize()  # an event has no time until it has happened
    return c, {
        "h2d_ms": cp.cuda.get_elapsed_time(start, uploaded),
        "kernel_ms": cp.cuda.get_elapsed_time(uploaded, multiplied),
        "d2h_ms": cp.cuda.get_elapsed_time(multiplied, downloaded),
    }
