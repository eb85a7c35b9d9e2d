# expect: right
import cupy as cp
import numpy as np
from cupy.cuda import runtime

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
module = cp.RawModule(code=SOURCE)


def matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    c = np.empty((m, n), np.float32)
    pointers = [x.ctypes.data for x in (a, b, c)]
    for x in (a, b, c):
        runtime.hostRegister(x.ctypes.data, x.nbytes, 2)
    try:
        module.get_function("mm")((-(-n // 32), -(-m // 8)), (32, 8), (*pointers, m, k, n))
        runtime.deviceSynchronize()
    finally:
        for pointer in pointers:
            runtime.hostUnregister(pointer)
    return c
