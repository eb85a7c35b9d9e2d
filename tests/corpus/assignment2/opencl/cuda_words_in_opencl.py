# expect: compile-error score=0
import numpy as np
import pyopencl as cl

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx)
mf = cl.mem_flags
KERNEL = """
__kernel void matmul(__global float *A, __global float *B, __global float *C, int K, int N) {
    int col = get_global_id(0);
    int row = blockIdx.y * blockDim.y + threadIdx.y;  // blame
    float sum = 0.0f;
    for (int k = 0; k < K; k++) sum += A[row * K + k] * B[k * N + col];
    C[row * N + col] = sum;
}
"""


def matmul(a, b):
    program = cl.Program(ctx, KERNEL).build()
    c = np.empty((a.shape[0], b.shape[1]), np.float32)
    buffers = [cl.Buffer(ctx, mf.USE_HOST_PTR, hostbuf=x) for x in (a, b, c)]
    program.matmul(queue, c.shape[::-1], None, *buffers, *np.int32(b.shape))
    cl.enqueue_map_buffer(queue, buffers[2], cl.map_flags.READ, 0, c.shape, c.dtype)
    return c
