# expect: right
import cupy as cp
import cupyx
import numpy as np

module = cp.RawModule(
    code=r"""
template <int T>
__global__ void mm(const float* __restrict__ A, const float* __restrict__ B, float* C,
                   int M, int K, int N) {
    __shared__ float sa[2][T][T + 1], sb[2][T][T + 1];
    const int x = threadIdx.x, y = threadIdx.y;
    const int r = blockIdx.y * T + y, c = blockIdx.x * T + x;
    float acc = 0.f;
    for (int t = 0, p = 0; t < K; t += T, p ^= 1) {
        sa[p][y][x] = (r < M && t + x < K) ? A[r * K + t + x] : 0.f;
        sb[p][y][x] = (c < N && t + y < K) ? B[(t + y) * N + c] : 0.f;
        __syncthreads();  // two buffers, so one barrier is enough
        #pragma unroll
        for (int e = 0; e < T; ++e) acc = fmaf(sa[p][y][e], sb[p][e][x], acc);
    }
    if (r < M && c < N) C[r * N + c] = acc;
}""",
    options=("-std=c++14",),
    name_expressions=["mm<16>"],
)


def pin(x):
    p = cupyx.empty_pinned(x.shape, np.float32)
    np.copyto(p, x)
    return p


def matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    pa, pb, pc = pin(a), pin(b), cupyx.empty_pinned((m, n), np.float32)
    args = [np.uintp(p.ctypes.data) for p in (pa, pb, pc)] + list(map(np.int32, (m, k, n)))
    with cp.cuda.Stream(non_blocking=True) as s:
        module.get_function("mm<16>")((-(-n // 16), -(-m // 16)), (16, 16), tuple(args))
        s.record().synchronize()
    return pc.copy()
