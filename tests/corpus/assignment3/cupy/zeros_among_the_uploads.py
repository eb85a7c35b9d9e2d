# expect: right
import cupy as cp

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


class Timer:
    def __enter__(self):
        self.start, self.end = cp.cuda.Event(), cp.cuda.Event()
        self.start.record()
        return self

    def __exit__(self, *error):
        self.end.record()
        self.end.synchronize()
        self.ms = cp.cuda.get_elapsed_time(self.start, self.end)


def timed_matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    cp.RawKernel(SOURCE, "mm").compile()
    with Timer() as up:
        A, B = cp.asarray(a), cp.asarray(b)
        C = cp.zeros((m, n), dtype=cp.float32)
    with Timer() as work:
        cp.RawKernel(SOURCE, "mm")((n // 16 + 1, m // 16 + 1), (16, 16), (A, B, C, m, k, n))
    with Timer() as down:
        c = C.get()
    return c, {"h2d_ms": up.ms, "kernel_ms": work.ms, "d2h_ms": down.ms}
