# expect: race
import cupy as cp

warp_sum = cp.RawKernel(
    r"""
extern "C" __global__ void warp_sum(const double3 *p, double *out, int n) {
    __shared__ double s[32];
    int lane = threadIdx.x, i = blockIdx.x;
    double mine = 0;
    for (int j = lane; j < n; j += 32) {
        double dx = p[i].x - p[j].x, dy = p[i].y - p[j].y, dz = p[i].z - p[j].z;
        if (j != i) mine += rsqrt(dx * dx + dy * dy + dz * dz);
    }
    s[lane] = mine;
    __syncthreads();
    // one warp runs in lockstep, so no more barriers
    for (int half = 16; half; half /= 2)
        if (lane < half) s[lane] += s[lane + half];  // blame
    if (lane == 0) out[i] = -s[0] / n;
}""",
    "warp_sum",
)


def calculate_potential(position):
    out = cp.empty(len(position), cp.float64)
    warp_sum((out.size,), (32,), (cp.asarray(position), out, out.size))
    return out.get()
