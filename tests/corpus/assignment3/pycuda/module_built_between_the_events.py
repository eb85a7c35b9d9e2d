# expect: timed-compile
import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
import pycuda.gpuarray as gpuarray
from pycuda.compiler import SourceModule

TEMPLATE = """
__global__ void mm(float *A, float *B, float *C, int M, int K, int N) {
    int col = blockIdx.x * %(side)d + threadIdx.x, row = blockIdx.y * %(side)d + threadIdx.y;
    if (row >= M || col >= N) return;
    float s = 0.0f;
    for (int t = 0; t < K; t++) s += A[row * K + t] * B[t * N + col];
    C[row * N + col] = s;
}
"""


def timed_matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    c_gpu = gpuarray.zeros((m, n), np.float32)
    t0 = cuda.Event().record()
    a_gpu, b_gpu = gpuarray.to_gpu(a), gpuarray.to_gpu(b)
    t1 = cuda.Event().record()
    mm = SourceModule(TEMPLATE % {"side": 16}).get_function("mm")  # blame
    mm(
        a_gpu,
        b_gpu,
        c_gpu,
        *np.int32([m, k, n]),
        block=(16, 16, 1),
        grid=(n // 16 + 1, m // 16 + 1),
    )
    t2 = cuda.Event().record()
    c = c_gpu.get()
    t3 = cuda.Event().record().synchronize()
    up, work, down = t1.time_since(t0), t2.time_since(t1), t3.time_since(t2)
    return c, {"h2d_ms": up, "kernel_ms": work, "d2h_ms": down}
