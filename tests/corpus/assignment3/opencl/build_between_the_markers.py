# expect: timed-compile
import functools

import numpy as np
import pyopencl as cl

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx, properties=cl.command_queue_properties.PROFILING_ENABLE)
mf = cl.mem_flags
SOURCE = """
__kernel void mm(__global float *a, __global float *b, __global float *c, int k) {
    int x = get_global_id(0), y = get_global_id(1), n = get_global_size(0);
    float s = 0;
    for (int i = 0; i < k; i++) s += a[y * k + i] * b[i * n + x];
    c[y * n + x] = s;
}"""


@functools.cache
def kernel():
    return cl.Program(ctx, SOURCE).build().mm  # blame


def timed_matmul(a, b):
    c = np.empty((len(a), b.shape[1]), np.float32)
    A, B, C = (cl.Buffer(ctx, mf.READ_WRITE, x.nbytes) for x in (a, b, c))
    marks = [cl.enqueue_marker(queue)]
    cl.enqueue_copy(queue, A, a)
    cl.enqueue_copy(queue, B, b)
    marks.append(cl.enqueue_marker(queue))
    kernel()(queue, c.shape[::-1], None, A, B, C, np.int32(len(b)))
    marks.append(cl.enqueue_marker(queue))
    cl.enqueue_copy(queue, c, C)
    marks.append(cl.enqueue_marker(queue))
    queue.finish()
    ms = np.diff([mark.profile.end for mark in marks]) / 1e6
    return c, {"h2d_ms": ms[0], "kernel_ms": ms[1], "d2h_ms": ms[2]}
