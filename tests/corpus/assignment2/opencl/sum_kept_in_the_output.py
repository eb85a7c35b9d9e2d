# expect: right advice=global-accumulation
import numpy as np
import pyopencl as cl

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx)
mf = cl.mem_flags
kernel = (
    cl.Program(
        ctx,
        """
__kernel void gemm(int K, __global const float *A, __global const float *B, __global float *C) {
    const int j = get_global_id(0), i = get_global_id(1), N = get_global_size(0);
    C[i * N + j] = 0.0f;
    for (int k = 0; k < K; k++)
        C[i * N + j] += A[i * K + k] * B[k * N + j];  // blame
}""",
    )
    .build()
    .gemm
)


def mapped_copy(x):
    buffer = cl.Buffer(ctx, mf.READ_ONLY | mf.ALLOC_HOST_PTR, x.nbytes)
    view, _ = cl.enqueue_map_buffer(queue, buffer, cl.map_flags.WRITE, 0, x.shape, x.dtype)
    with view.base:
        view[...] = x
    return buffer


def matmul(a, b):
    shape = len(a), b.shape[1]
    A, B = mapped_copy(a), mapped_copy(b)
    C = cl.Buffer(ctx, mf.READ_WRITE | mf.ALLOC_HOST_PTR, 4 * shape[0] * shape[1])
    kernel(queue, shape[::-1], None, np.int32(len(b)), A, B, C)
    view, _ = cl.enqueue_map_buffer(queue, C, cl.map_flags.READ, 0, shape, np.float32)
    with view.base:
        return view.copy()
