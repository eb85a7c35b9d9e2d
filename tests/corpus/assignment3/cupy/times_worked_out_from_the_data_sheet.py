# expect: no-events
import cupy as cp

mm = cp.RawKernel(
    r"""
extern "C" __global__ void mm(const float *a, const float *b, float *c, int m, int k, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < n && y < m) {
        float dot = 0.f;
        for (int i = 0; i < k; i++) dot += a[y * k + i] * b[i * n + x];
        c[y * n + x] = dot;
    }
}""",
    "mm",
)
BUS_BYTES_PER_MS, FLOPS_PER_MS = 12e6, 8e9


def timed_matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    C = cp.empty((m, n), cp.float32)
    mm((n // 16 + 1, m // 16 + 1), (16, 16), (cp.asarray(a), cp.asarray(b), C, m, k, n))
    up, down = (a.nbytes + b.nbytes) / BUS_BYTES_PER_MS, C.nbytes / BUS_BYTES_PER_MS
    times = {"h2d_ms": up, "kernel_ms": 2 * m * k * n / FLOPS_PER_MS, "d2h_ms": down}
    return C.get(), times  # blame
