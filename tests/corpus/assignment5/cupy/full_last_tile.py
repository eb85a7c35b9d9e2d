# expect: out-of-bounds
import cupy as cp

SOURCE = r"""
extern "C" __global__ void potential(const double *pos, double *phi, int n) {
    __shared__ double tile[3 * 64];
    int i = blockIdx.x * 64 + threadIdx.x, me = min(i, n - 1);
    double x = pos[3 * me], y = pos[3 * me + 1], z = pos[3 * me + 2], sum = 0;
    for (int base = 0; base < n; base += 64) {
        for (int c = 0; c < 3; c++)
            tile[3 * threadIdx.x + c] = pos[3 * (base + threadIdx.x) + c];  // blame
        __syncthreads();
        for (int j = 0; j < 64; j++)
            if (base + j != me)
                sum += rnorm3d(x - tile[3 * j], y - tile[3 * j + 1], z - tile[3 * j + 2]);
        __syncthreads();
    }
    if (i < n) phi[i] = -sum / n;
}
"""
kernel = cp.RawKernel(SOURCE, "potential")


def calculate_potential(position):
    n = len(position)
    phi = cp.empty(n)
    kernel(((n + 63) // 64,), (64,), (cp.asarray(position), phi, n))
    return phi.get()
