# expect: out-of-bounds score=75
import cupy as cp
import numpy as np

add = cp.RawKernel(
    r"""
extern "C" __global__ void add(const float* x, const float* y, float* z, int size) {
    int tid = blockDim.x * blockIdx.x + threadIdx.x;
    if (tid < size) {
        z[tid] = x[tid] + y[tid];  // blame
    }
}""",
    "add",
)


def vector_add(a, b):
    x, y = cp.asarray(a), cp.asarray(b)
    z = cp.empty_like(x)
    add(((x.size + 255) // 256,), (256,), (x, y, z, np.int32(x.nbytes)))
    return cp.asnumpy(z)
