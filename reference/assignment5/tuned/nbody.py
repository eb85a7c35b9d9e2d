"""The N-body potential with the card kept full.

One thread a body is too few threads to hide the latency of float64 arithmetic. Here several
threads share each body's sum, and add up their parts at the end.
"""

import math

import cupy as cp

BODIES = 32  # of a block
PARTS = 8  # threads for each body

potentials = cp.RawKernel(
    r"""
    constexpr int TILE = BODIES * PARTS;

    extern "C" __global__
    void potentials(const double3* __restrict__ position, double* potential, int n) {
        __shared__ double3 tile[TILE];
        __shared__ double parts[PARTS][BODIES];
        // A warp has one part of 32 bodies, so all its threads read the same cell of the tile.
        int body = blockIdx.x * BODIES + threadIdx.x, part = threadIdx.y;
        int thread = part * BODIES + threadIdx.x;
        double3 own = position[min(body, n - 1)];

        double total = 0;
        for (int start = 0; start < n; start += TILE) {
            if (start + thread < n) {
                tile[thread] = position[start + thread];
            }
            __syncthreads();  // the tile is full
            int count = min(TILE, n - start);
            #pragma unroll 4
            for (int j = part; j < count; j += PARTS) {
                double dx = tile[j].x - own.x, dy = tile[j].y - own.y, dz = tile[j].z - own.z;
                double term = rsqrt(dx * dx + dy * dy + dz * dz);
                total += start + j == body ? 0 : term;
            }
            __syncthreads();  // everyone has finished with it
        }

        parts[part][threadIdx.x] = total;
        __syncthreads();
        if (part == 0 && body < n) {
            for (int other = 1; other < PARTS; other++) {
                total += parts[other][threadIdx.x];
            }
            potential[body] = -total / n;
        }
    }
    """,
    "potentials",
    options=(f"-DBODIES={BODIES}", f"-DPARTS={PARTS}"),
)


def calculate_potential(position):
    n = len(position)
    potential = cp.empty(n, cp.float64)
    arguments = (cp.asarray(position), potential, cp.int32(n))
    potentials((math.ceil(n / BODIES),), (BODIES, PARTS), arguments)
    return potential.get()
