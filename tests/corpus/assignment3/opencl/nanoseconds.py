# expect: wrong-unit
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
    c = np.empty((m, n), dtype=a.dtype)
    A, B, C = (cl.Buffer(ctx, mf.READ_WRITE, x.nbytes) for x in (a, b, c))
    events = {
        "h2d_ms": [cl.enqueue_copy(queue, A, a), cl.enqueue_copy(queue, B, b)],
        "kernel_ms": [mm(queue, (n, m), None, A, B, C, *np.int32([m, k, n]))],
        "d2h_ms": [cl.enqueue_copy(queue, c, C)],
    }
    queue.finish()
    times = {}
    for key, group in events.items():
        times[key] = sum(e.profile.end - e.profile.start for e in group)  # blame
    return c, times
