# expect: right
import cupy as cp

K = cp.RawKernel(
    r"""
struct Body { double x, y, z; };
__device__ __forceinline__ double inv(const Body& p, const Body& q) {
    return rnorm3d(p.x - q.x, p.y - q.y, p.z - q.z);
}
extern "C" __global__ void pot(const Body* b, double* out, long long n) {
    long long i = (blockIdx.x * (long long)blockDim.x + threadIdx.x) / warpSize;
    int lane = threadIdx.x & 31;
    if (i >= n) return;  // whole warps leave together
    Body me = b[i];
    double s = 0;
    for (long long j = lane; j < n; j += 32) if (j != i) s += inv(me, b[j]);
    for (int d = 16; d; d >>= 1) s += __shfl_down_sync(0xffffffffu, s, d);
    if (!lane) out[i] = s;
}""",
    "pot",
)


def calculate_potential(position):
    n = len(position)
    out = cp.empty(n)
    K(((n + 3) // 4,), (128,), (cp.ascontiguousarray(cp.asarray(position)), out, n))
    out /= -n
    return out.get()
