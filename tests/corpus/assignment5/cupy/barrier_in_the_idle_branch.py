# expect: divergent-barrier hangs
import cupy as cp
import numpy as np

kernel = cp.RawKernel(
    r"""
extern "C" __global__ void phi(const double *r, double *out, int n) {
    __shared__ double mass;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x == 0) mass = 1.0 / n;
    if (i < n) {
        double s = 0;
        for (int j = 0; j < n; ++j) {
            double a = r[3*i] - r[3*j], b = r[3*i+1] - r[3*j+1], c = r[3*i+2] - r[3*j+2];
            if (i != j) s += rsqrt(a*a + b*b + c*c);
        }
        __syncthreads();  // blame
        out[i] = -mass * s;
    } else {
        __syncthreads();  // blame
    }
}""",
    "phi",
)


def calculate_potential(position):
    n = position.shape[0]
    out = cp.zeros(n)
    kernel((n // 128 + 1,), (128,), (cp.array(position), out, np.int32(n)))
    return cp.asnumpy(out)
