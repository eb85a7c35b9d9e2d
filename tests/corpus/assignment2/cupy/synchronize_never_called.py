# expect: missing-sync
import cupy as cp
import cupyx
import numpy as np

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


def matmul(a, b):
    m, k = a.shape
    _, n = b.shape
    A, B, C = (cupyx.empty_pinned(s, np.float32) for s in (a.shape, b.shape, (m, n)))
    np.copyto(A, a)
    np.copyto(B, b)
    pointers = tuple(x.ctypes.data for x in (A, B, C))
    mm((n // 32 + 1, m // 8 + 1), (32, 8), (*pointers, m, k, n))  # blame
    cp.cuda.Stream(non_blocking=True).synchronize()
    return C.copy()  # blame
