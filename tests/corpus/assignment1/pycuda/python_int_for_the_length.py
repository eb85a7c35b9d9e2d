# expect: argument-mismatch score=0 says="parameter #3"
import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
from pycuda.compiler import SourceModule

mod = SourceModule("""
__global__ void add(float *a, float *b, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}
""")


def vector_add(a, b):
    c = np.empty_like(a)
    add = mod.get_function("add")
    blocks = (a.size + 255) // 256
    add(cuda.In(a), cuda.In(b), cuda.Out(c), a.size, block=(256, 1, 1), grid=(blocks, 1))  # blame
    return c
