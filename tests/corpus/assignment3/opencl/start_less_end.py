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


def duration(event):
    event.wait()
    return (event.profile.start - event.profile.end) * 1e-6  # blame


def timed_matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    c = np.empty((m, n), np.float32)
    A, B, C = [cl.Buffer(ctx, mf.READ_WRITE, x.nbytes) for x in (a, b, c)]
    uploads = [cl.enqueue_copy(queue, A, a), cl.enqueue_copy(queue, B, b)]
    run = mm(queue, (n, m), None, A, B, C, np.int32(m), np.int32(k), np.int32(n))
    download = cl.enqueue_copy(queue, c, C)
    h2d = sum(map(duration, uploads))
    return c, {"h2d_ms": h2d, "kernel_ms": duration(run), "d2h_ms": duration(download)}
