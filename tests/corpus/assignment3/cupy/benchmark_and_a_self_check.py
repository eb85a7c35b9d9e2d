# expect: right
import cupy as cp
from cupyx.profiler import benchmark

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


def timed_matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    stream = cp.cuda.Stream()
    with stream:
        A, B, C = (cp.empty(shape, cp.float32) for shape in (a.shape, b.shape, (m, n)))
        e0 = stream.record()
        A.set(a)
        B.set(b)
        e1 = stream.record()
        launch = ((n // 16 + 1, m // 16 + 1), (16, 16), (A, B, C, m, k, n))
        times = benchmark(cp.RawKernel(SOURCE, "mm"), launch, n_repeat=3, n_warmup=1, name="mm")
        print("largest error:", abs(C - A @ B).max())
        e2 = stream.record()
        c = cp.asnumpy(C)
        e3 = stream.record()
    e3.synchronize()
    return c, {
        "h2d_ms": cp.cuda.get_elapsed_time(e0, e1),
        "kernel_ms": times.gpu_times.mean() * 1000,
        "d2h_ms": cp.cuda.get_elapsed_time(e2, e3),
    }
