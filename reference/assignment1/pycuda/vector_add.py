"""Vector addition: one element a thread."""

import math

import numpy as np
import pycuda.autoinit  # noqa: F401 (it makes the context)
from pycuda import gpuarray
from pycuda.compiler import SourceModule

THREADS = 256

module = SourceModule(
    r"""
    __global__ void add(const float* a, const float* b, float* c, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        // The grid is rounded up, so the last block may have threads to spare.
        if (i < n) {
            c[i] = a[i] + b[i];
        }
    }
    """
)
add = module.get_function("add")


def vector_add(a, b):
    device_a = gpuarray.to_gpu(a)
    device_b = gpuarray.to_gpu(b)
    device_c = gpuarray.empty_like(device_a)
    grid = (math.ceil(a.size / THREADS), 1)
    add(device_a, device_b, device_c, np.int32(a.size), block=(THREADS, 1, 1), grid=grid)
    return device_c.get()
