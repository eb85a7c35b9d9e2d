# expect: unwritten-output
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


def matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    A = cl.Buffer(ctx, mf.READ_ONLY | mf.USE_HOST_PTR, hostbuf=a)
    B = cl.Buffer(ctx, mf.READ_ONLY | mf.USE_HOST_PTR, hostbuf=b)
    C = cl.Buffer(ctx, mf.WRITE_ONLY | mf.ALLOC_HOST_PTR, 4 * m * n)
    mm(queue, (m * n,), None, A, B, C, *np.int32([m, k, n]))  # blame
    c, _ = cl.enqueue_map_buffer(queue, C, cl.map_flags.READ, 0, (m, n), np.float32)
    return c.copy()
