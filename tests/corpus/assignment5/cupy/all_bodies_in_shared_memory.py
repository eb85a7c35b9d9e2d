# expect: invalid-launch
import cupy as cp

MAX_BODIES = 32768
kernel = cp.RawKernel(
    r"""
extern "C" __global__ void all_pairs(const double *position, double *potential, int n) {
    extern __shared__ double p[];
    for (int k = threadIdx.x; k < 3 * n; k += blockDim.x) p[k] = position[k];
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double sum = 0;
    for (int j = 0; j < n; j++)
        if (j != i) sum += rnorm3d(p[3*i] - p[3*j], p[3*i+1] - p[3*j+1], p[3*i+2] - p[3*j+2]);
    potential[i] = -sum / n;
}""",
    "all_pairs",
)


def calculate_potential(position):
    n = len(position)
    args = (cp.asarray(position), cp.empty(n), n)
    kernel((n // 256 + 1,), (256,), args, shared_mem=24 * MAX_BODIES)  # blame
    return args[1].get()
