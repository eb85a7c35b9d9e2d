# expect: compile-error score=0 says="dz"
import numpy as np
import pycuda.autoinit  # noqa: F401
from pycuda import gpuarray
from pycuda.compiler import SourceModule

mod = SourceModule("""
#include <math.h>
__global__ void phi(double *p, double *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double sum = 0;
    for (int j = 0; j < n; j++) {
        double dx = p[3*i] - p[3*j], dy = p[3*i+1] - p[3*j+1];
        if (j != i) sum += 1 / sqrt(dx * dx + dy * dy + dz * dz);  // blame
    }
    out[i] = -sum / n;
}
""")
phi = mod.get_function("phi")


def calculate_potential(position):
    n = len(position)
    out = gpuarray.empty(n, np.float64)
    phi(gpuarray.to_gpu(position), out, np.int32(n), block=(64, 1, 1), grid=(n // 64 + 1, 1))
    return out.get()
