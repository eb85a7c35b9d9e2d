# expect: argument-mismatch
import cupy as cp
import numpy as np

add = cp.RawKernel(
    """extern "C" __global__
void add(const float* a, const float* b, float* c, int n) {
    int i = blockDim.x * blockIdx.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}""",
    "add",
)


def vector_add(a, b):
    n = a.shape[0]
    c = cp.zeros(n)
    add((n // 256 + 1,), (256,), (cp.array(a), cp.array(b), c, np.int32(n)))  # blame
    return c.get().astype(np.float32)
