# expect: right
import cupy as cp
import numpy as np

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


def mapped(shape):
    nbytes = 4 * shape[0] * shape[1]
    pinned = cp.cuda.PinnedMemory(nbytes, cp.cuda.runtime.hostAllocMapped)
    host = np.frombuffer(cp.cuda.PinnedMemoryPointer(pinned, 0), np.float32).reshape(shape)
    pointer = cp.cuda.MemoryPointer(cp.cuda.UnownedMemory(pinned.ptr, nbytes, pinned), 0)
    return host, cp.ndarray(shape, cp.float32, pointer)


def matmul(a, b):
    (M, K), N = a.shape, b.shape[1]
    (host_a, A), (host_b, B), (_, C) = mapped(a.shape), mapped(b.shape), mapped((M, N))
    np.copyto(host_a, a)
    np.copyto(host_b, b)
    cp.RawKernel(SOURCE, "mm")(((N + 15) // 16, (M + 15) // 16), (16, 16), (A, B, C, M, K, N))
    return C
