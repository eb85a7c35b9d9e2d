# expect: wrong-interval
import cupy as cp
import numpy as np

mm = cp.RawKernel(
    r"""
extern "C" __global__ void mm(float* a, float* b, float* c, int m, int k, int n) {
    int j = blockIdx.x * 16 + threadIdx.x, i = blockIdx.y * 16 + threadIdx.y;
    if (i >= m || j >= n) return;
    float s = 0;
    for (int p = 0; p < k; p++) s += a[i * k + p] * b[p * n + j];
    c[i * n + j] = s;
}""",
    "mm",
)
mm.compile()


def timed_matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    t0, t1, t2, t3 = (cp.cuda.Event() for _ in range(4))
    dc = cp.empty((m, n), "float32")
    t0.record()
    da, db = cp.asarray(a), cp.asarray(b)
    t1.record()
    mm((n // 16 + 1, m // 16 + 1), (16, 16), (da, db, dc, *np.int32([m, k, n])))  # blame
    t2.record()
    c = dc.get()
    t3.record()
    t3.synchronize()
    return c, {
        "h2d_ms": cp.cuda.get_elapsed_time(t0, t1),
        "kernel_ms": cp.cuda.get_elapsed_time(t1, t2),
        "d2h_ms": cp.cuda.get_elapsed_time(t1, t3),  # blame
    }
