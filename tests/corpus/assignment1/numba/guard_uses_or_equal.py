# expect: out-of-bounds
import math

from numba import cuda


@cuda.jit
def addKernel(A, B, C, N):
    idx = cuda.threadIdx.x + cuda.blockDim.x * cuda.blockIdx.x
    if idx > N:
        return
    C[idx] = A[idx] + B[idx]  # blame


def vector_add(a, b):
    N = len(a)
    dA = cuda.to_device(a)
    dB = cuda.to_device(b)
    dC = cuda.device_array_like(a)
    addKernel[math.ceil(N / 512), 512](dA, dB, dC, N)
    return dC.copy_to_host()
