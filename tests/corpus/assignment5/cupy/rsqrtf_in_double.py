# expect: wrong-result
import cupy as cp
import numpy as np

pot = cp.RawKernel(
    r"""
extern "C" __global__ void pot(const double* p, double* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double s = 0.0;
    for (int j = 0; j < n; ++j) {
        double x = p[3*i] - p[3*j], y = p[3*i+1] - p[3*j+1], z = p[3*i+2] - p[3*j+2];
        if (j != i) s += rsqrtf(x*x + y*y + z*z);  // blame
    }
    out[i] = -s / n;  // blame
}""",
    "pot",
)


def calculate_potential(position):
    n = position.shape[0]
    out = cp.empty(n, cp.float64)
    pot(((n + 63) // 64,), (64,), (cp.asarray(position), out, np.int32(n)))
    return cp.asnumpy(out)
