"""The N-body potential: one body a thread, with the others staged in shared tiles."""

import math

import numpy as np
import pycuda.autoinit  # noqa: F401 (it makes the context)
import pycuda.driver as cuda
from pycuda.compiler import SourceModule

TILE = 128

module = SourceModule(
    r"""
    // A row of `position` is three doubles, which is what a double3 holds.
    __global__ void sum_pairs(const double3* position, double* potential, int n) {
        __shared__ double3 tile[TILE];
        int slot = threadIdx.x;
        int i = blockIdx.x * TILE + slot;

        // Spare threads stay to help with the tiles. They follow the last body, and store nothing.
        int own = min(i, n - 1);
        double3 here = position[own];

        double total = 0;
        for (int start = 0; start < n; start += TILE) {
            if (start + slot < n) {
                tile[slot] = position[start + slot];
            }
            __syncthreads();  // the tile is full
            int bodies = min(TILE, n - start);
            for (int j = 0; j < bodies; j++) {
                if (start + j != own) {
                    double dx = tile[j].x - here.x;
                    double dy = tile[j].y - here.y;
                    double dz = tile[j].z - here.z;
                    total += rsqrt(dx * dx + dy * dy + dz * dz);
                }
            }
            __syncthreads();  // everyone has finished with it
        }

        if (i < n) {
            potential[i] = -total / n;
        }
    }
    """,
    options=[f"-DTILE={TILE}"],
)
sum_pairs = module.get_function("sum_pairs")


def calculate_potential(position):
    n = len(position)
    potential = np.empty(n, np.float64)
    grid = (math.ceil(n / TILE), 1)
    # In copies its array to the device before the launch, and Out copies back after it.
    sum_pairs(cuda.In(position), cuda.Out(potential), np.int32(n), block=(TILE, 1, 1), grid=grid)
    return potential
