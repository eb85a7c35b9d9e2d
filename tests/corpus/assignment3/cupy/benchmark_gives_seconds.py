# expect: wrong-unit
import cupy as cp
from cupyx.profiler import benchmark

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


def time_of(function, *args):
    return float(benchmark(function, args, n_repeat=2, n_warmup=1).gpu_times.mean())  # blame


def timed_matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    A, B, C = cp.asarray(a), cp.asarray(b), cp.empty((m, n), cp.float32)
    times = {"h2d_ms": time_of(A.set, a) + time_of(B.set, b)}
    grid = (n // 16 + 1, m // 16 + 1)
    times["kernel_ms"] = time_of(lambda: mm(grid, (16, 16), (A, B, C, m, k, n)))
    times["d2h_ms"] = time_of(C.get)
    return C.get(), times
