"""The heat equation: one cell a thread, one launch a step, two buffers on the device."""

import math

import numpy as np
import pycuda.autoinit  # noqa: F401 (it makes the context)
from pycuda import gpuarray
from pycuda.compiler import SourceModule

BLOCK = (32, 8, 1)

module = SourceModule(
    r"""
    __global__ void step(const float* before, float* after, float rate, int n) {
        // x runs along a row, so that a warp reads neighbouring cells.
        int column = blockIdx.x * blockDim.x + threadIdx.x;
        int row = blockIdx.y * blockDim.y + threadIdx.y;
        if (0 < row && row < n - 1 && 0 < column && column < n - 1) {
            int i = row * n + column;
            float around = before[i - n] + before[i + n] + before[i - 1] + before[i + 1];
            after[i] = before[i] + rate * (around - 4 * before[i]);
        }
    }
    """
)
step = module.get_function("step")


def solve_heat(initial, diffusivity, dx, dt, steps):
    rate = np.float32(diffusivity * dt / dx**2)  # PyCUDA takes no Python number
    n = len(initial)
    grid = (math.ceil(n / BLOCK[0]), math.ceil(n / BLOCK[1]))

    # The kernel never writes the edges, so both buffers must start with them.
    before = gpuarray.to_gpu(initial)
    after = before.copy()
    for _ in range(steps):
        step(before, after, rate, np.int32(n), block=BLOCK, grid=grid)
        before, after = after, before
    return before.get()
