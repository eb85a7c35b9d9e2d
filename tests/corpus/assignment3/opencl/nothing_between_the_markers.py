# expect: wrong-interval
import numpy as np
import pyopencl as cl

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx, properties=cl.command_queue_properties.PROFILING_ENABLE)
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


def timed_matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    c = np.zeros((m, n), np.float32)
    A, B, C = (cl.Buffer(ctx, mf.READ_WRITE, size=x.nbytes) for x in (a, b, c))
    up_a, up_b = cl.enqueue_copy(queue, A, a), cl.enqueue_copy(queue, B, b)
    before = cl.enqueue_marker(queue)
    mm.set_args(A, B, C, *np.int32([m, k, n]))
    after = cl.enqueue_marker(queue)  # blame
    cl.enqueue_nd_range_kernel(queue, mm, (n, m), None)
    down = cl.enqueue_copy(queue, c, C)
    queue.finish()
    return c, {
        "h2d_ms": (up_b.profile.end - up_a.profile.start) / 1e6,
        "kernel_ms": (after.profile.end - before.profile.end) / 1e6,
        "d2h_ms": (down.profile.end - down.profile.start) / 1e6,
    }
