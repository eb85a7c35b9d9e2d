# expect: not-zero-copy
import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
from pycuda.compiler import SourceModule

mm = SourceModule("""
__global__ void mm(float *A, float *B, float *C, int M, int K, int N) {
    int col = blockIdx.x * 16 + threadIdx.x, row = blockIdx.y * 16 + threadIdx.y;
    if (row >= M || col >= N) return;
    float s = 0.0f;
    for (int t = 0; t < K; t++) s += A[row * K + t] * B[t * N + col];
    C[row * N + col] = s;
}
""").get_function("mm")


def matmul(a, b):
    dims = np.int32([a.shape[0], a.shape[1], b.shape[1]])
    c = cuda.pagelocked_empty((a.shape[0], b.shape[1]), np.float32)
    grid = ((b.shape[1] + 15) // 16, (a.shape[0] + 15) // 16)
    mm(cuda.In(a), cuda.In(b), cuda.Out(c), *dims, block=(16, 16, 1), grid=grid)  # blame
    return c
