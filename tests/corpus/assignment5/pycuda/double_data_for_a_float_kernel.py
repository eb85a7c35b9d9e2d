# expect: argument-mismatch says="float64" also=wrong-result
import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
from pycuda.compiler import SourceModule

mod = SourceModule("""
#include <math.h>
__global__ void phi(float *p, double *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double sum = 0;
    for (int j = 0; j < n; j++)
        if (j != i) sum += rnorm3d(p[3*i] - p[3*j], p[3*i+1] - p[3*j+1], p[3*i+2] - p[3*j+2]);
    out[i] = -sum / n;
}
""")


def calculate_potential(position):
    out = np.empty(len(position))
    p_gpu, out_gpu = cuda.mem_alloc(position.nbytes), cuda.mem_alloc(out.nbytes)
    cuda.memcpy_htod(p_gpu, position)
    phi = mod.get_function("phi")
    grid = (out.size // 64 + 1, 1)
    phi(p_gpu, out_gpu, np.int32(out.size), block=(64, 1, 1), grid=grid)  # blame
    cuda.memcpy_dtoh(out, out_gpu)
    return out
