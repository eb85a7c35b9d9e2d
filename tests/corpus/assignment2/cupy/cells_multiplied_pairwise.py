# expect: wrong-result says="elementwise product"
import cupy as cp
import cupyx

SOURCE = r"""
extern "C" __global__ void times(const float *a, const float *b, float *c, int m, int k, int n) {
    int cell = blockIdx.x * blockDim.x + threadIdx.x, i = cell / n, j = cell % n;
    // the % keeps the indices inside a and b
    if (i < m) c[cell] = a[i * k + j % k] * b[i % k * n + j];  // blame
}
"""
times = cp.RawKernel(SOURCE, "times")


def matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    A, B, C = (cupyx.empty_pinned(shape, "float32") for shape in ((m, k), (k, n), (m, n)))
    A[:], B[:] = a, b
    times((m * n // 256 + 1,), (256,), (A.ctypes.data, B.ctypes.data, C.ctypes.data, m, k, n))
    cp.cuda.Device().synchronize()
    return C
