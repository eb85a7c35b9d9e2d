# expect: missing-sync
import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
from pycuda.compiler import SourceModule

product = (
    SourceModule("""
__global__ void product(float *A, float *B, float *C, int M, int K, int N) {
    int col = blockIdx.x * 16 + threadIdx.x, row = blockIdx.y * 16 + threadIdx.y;
    if (row >= M || col >= N) return;
    float s = 0.0f;
    for (int t = 0; t < K; t++) s += A[row * K + t] * B[t * N + col];
    C[row * N + col] = s;
}
""")
    .get_function("product")
    .prepare("PPPiii")
)


def matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    flags = cuda.host_alloc_flags.DEVICEMAP
    arrays = [
        cuda.pagelocked_empty(s, np.float32, mem_flags=flags) for s in ((m, k), (k, n), (m, n))
    ]
    arrays[0][:], arrays[1][:] = a, b
    pointers = [x.base.get_device_pointer() for x in arrays]
    product.prepared_call((n // 16 + 1, m // 16 + 1), (16, 16, 1), *pointers, m, k, n)  # blame
    return arrays[2].copy()  # blame
