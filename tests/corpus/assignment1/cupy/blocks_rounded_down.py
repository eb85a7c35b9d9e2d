# expect: unwritten-output score=68
import cupy as cp

code = """
extern "C" __global__ void vecAdd(float *A, float *B, float *C, int N) {
    int i = threadIdx.x + blockIdx.x * blockDim.x;
    if (i < N) C[i] = A[i] + B[i];
}
"""


def vector_add(a, b):
    N = len(a)
    A, B, C = cp.array(a), cp.array(b), cp.zeros(N, dtype=cp.float32)
    cp.RawKernel(code, "vecAdd")((N // 256,), (256,), (A, B, C, N))  # blame
    return C.get()
