# expect: not-zero-copy score=65
import cupy as cp
import cupyx

SOURCE = r"""
extern "C" __global__ void mm(const float* A, const float* B, float* C, int M, int K, int N) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= M || col >= N) return;
    float sum = 0.0f;
    for (int i = 0; i < K; ++i) sum += A[row * K + i] * B[i * N + col];
    C[row * N + col] = sum;
}
"""


def matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    pinned_a, pinned_b = cupyx.empty_like_pinned(a), cupyx.empty_like_pinned(b)
    pinned_a[...], pinned_b[...] = a, b
    c = cp.empty((m, n), "float32")  # blame
    arguments = (cp.asarray(pinned_a), cp.asarray(pinned_b), c, m, k, n)  # blame
    cp.RawKernel(SOURCE, "mm")((n // 16 + 1, m // 16 + 1), (16, 16), arguments)
    return c.get()  # blame
