# expect: unwritten-output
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


def pinned(x):
    y = cupyx.empty_like_pinned(x)
    y[:] = x
    return y


def matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    A, B, C = pinned(a), pinned(b), cupyx.zeros_pinned((m, n), np.float32)
    args = (A.ctypes.data, B.ctypes.data, C.ctypes.data, m, k, n)
    mm(((m + 15) // 16, (n + 15) // 16), (16, 16), args)  # blame
    cp.cuda.Device().synchronize()
    return C
