# expect: crash score=0
import ctypes

import numpy as np
import pyopencl as cl

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx)
mf = cl.mem_flags
SOURCE = """
__kernel void mm(__global float *a, __global float *b, __global float *c, int m, int k, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= n || y >= m) return;
    float dot = 0.0f;
    for (int i = 0; i < k; i++) dot += a[y * k + i] * b[i * n + x];
    c[y * n + x] = dot;
}"""
mm = cl.Program(ctx, SOURCE).build().mm
libc = ctypes.CDLL(None)


def shared_with_the_gpu(x):
    buffer = cl.Buffer(ctx, mf.ALLOC_HOST_PTR, x.nbytes)
    view, _ = cl.enqueue_map_buffer(queue, buffer, cl.map_flags.WRITE, 0, x.shape, x.dtype)
    libc.memcpy(view.ctypes.data, x.ctypes.data, x.nbytes)  # blame
    view.base.release(queue)
    return buffer


def matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    A, B = shared_with_the_gpu(a), shared_with_the_gpu(b)
    C = cl.Buffer(ctx, mf.ALLOC_HOST_PTR, 4 * m * n)
    mm(queue, (n, m), None, A, B, C, *np.int32([m, k, n]))
    return cl.enqueue_map_buffer(queue, C, cl.map_flags.READ, 0, (m, n), "f4")[0].copy()
