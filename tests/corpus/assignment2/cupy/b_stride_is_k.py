# expect: out-of-bounds
import cupy as cp
import cupyx
import numpy as np

code = r"""
#define AT(p, r, c, w) p[(r) * (w) + (c)]
extern "C" __global__ void mm(float* a, float* b, float* c, int m, int k, int n) {
    int col = blockIdx.x * 16 + threadIdx.x, row = blockIdx.y * 16 + threadIdx.y;
    if (row < m && col < n) {
        float s = 0;
        for (int i = 0; i < k; i++)
            s += AT(a, row, i, k) * AT(b, i, col, k);  // blame
        AT(c, row, col, n) = s;
    }
}"""
mm = cp.RawKernel(code, "mm")


def matmul(a, b):
    m, k = a.shape
    n = b.shape[1]
    A, B, C = (cupyx.empty_pinned(s, np.float32) for s in [(m, k), (k, n), (m, n)])
    A[...] = a
    B[...] = b
    mm(
        ((n + 15) // 16, (m + 15) // 16),
        (16, 16),
        (A.ctypes.data, B.ctypes.data, C.ctypes.data, np.int32(m), np.int32(k), np.int32(n)),
    )
    cp.cuda.Device().synchronize()
    return np.array(C)
