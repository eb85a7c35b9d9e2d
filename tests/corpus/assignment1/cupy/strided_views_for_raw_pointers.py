# expect: argument-mismatch
import cupy as cp
import numpy as np

kernel = cp.RawKernel(
    """
extern "C" __global__ void sum2(const float *p, const float *q, float *r, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        r[i] = p[i] + q[i];
}""",
    "sum2",
)


def vector_add(a, b):
    both = cp.asarray(np.column_stack([a, b]))  # one copy instead of two
    r = cp.empty(a.size, cp.float32)
    kernel((120,), (128,), (both[:, 0], both[:, 1], r, np.int32(a.size)))  # blame
    return r.get()
