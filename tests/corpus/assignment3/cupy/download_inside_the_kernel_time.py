# expect: wrong-interval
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


def now():
    event = cp.cuda.Event()
    event.record()
    event.synchronize()
    return event


def timed_matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    C = cp.empty((m, n), cp.float32)
    start = now()
    A, B = cp.asarray(a), cp.asarray(b)
    uploaded = now()
    mm((n // 16 + 1, m // 16 + 1), (16, 16), (A, B, C, m, k, n))
    before_download = now()
    c = cp.asnumpy(C)  # blame
    end = now()
    return c, {
        "h2d_ms": cp.cuda.get_elapsed_time(start, uploaded),
        "kernel_ms": cp.cuda.get_elapsed_time(uploaded, end),
        "d2h_ms": cp.cuda.get_elapsed_time(before_download, end),
    }
