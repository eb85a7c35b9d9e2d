# expect: missing-sync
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
mm.compile()


def timed_matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    C = cp.empty((m, n), cp.float32)
    e0, e1, e2, e3 = (cp.cuda.Event() for _ in range(4))
    e0.record()
    A, B = cp.asarray(a), cp.asarray(b)
    e1.record()
    mm((n // 16 + 1, m // 16 + 1), (16, 16), (A, B, C, m, k, n))
    e2.record()
    kernel_ms = cp.cuda.get_elapsed_time(e1, e2)  # blame
    c = C.get()
    e3.record()
    e3.synchronize()
    h2d_ms, d2h_ms = cp.cuda.get_elapsed_time(e0, e1), cp.cuda.get_elapsed_time(e2, e3)
    return c, {"h2d_ms": h2d_ms, "kernel_ms": kernel_ms, "d2h_ms": d2h_ms}
