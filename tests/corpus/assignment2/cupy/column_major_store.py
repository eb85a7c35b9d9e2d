# expect: wrong-result says=transposed
import cupy as cp
import cupyx

product = cp.RawKernel(
    r"""
extern "C" __global__ void product(const float *a, const float *b, float *c, int m, int k, int n) {
    int j = blockIdx.x * 16 + threadIdx.x, i = blockIdx.y * 16 + threadIdx.y;
    if (i < m && j < n) {
        float s = 0;
        for (int p = 0; p < k; p++) s += a[i * k + p] * b[p * n + j];
        c[j * m + i] = s;  // blame
    }
}""",
    "product",
)


def matmul(a, b):
    m, k, n = *a.shape, b.shape[1]
    host = [cupyx.empty_pinned(shape, "f") for shape in ((m, k), (k, n), (m, n))]
    host[0][:], host[1][:] = a, b
    product((n // 16 + 1, m // 16 + 1), (16, 16), (*(h.ctypes.data for h in host), m, k, n))
    cp.cuda.runtime.deviceSynchronize()
    return host[2]
