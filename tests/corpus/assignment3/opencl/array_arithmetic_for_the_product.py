# expect: library-call
import numpy as np
import pyopencl as cl
import pyopencl.array as cla

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx, properties=cl.command_queue_properties.PROFILING_ENABLE)


def ms(first, last):
    last.wait()
    return (last.profile.end - first.profile.start) / 1e6


def timed_matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    left = np.ascontiguousarray(np.broadcast_to(a.T[:, :, None], (k, m, n)))
    right = np.ascontiguousarray(np.broadcast_to(b[:, None, :], (k, m, n)))
    L, R = cla.empty(queue, left.shape, "f"), cla.empty(queue, right.shape, "f")
    ups = cl.enqueue_copy(queue, L.data, left), cl.enqueue_copy(queue, R.data, right)
    terms = L * R  # blame
    first, C = terms.events[-1], cla.zeros(queue, (m, n), "f")
    for p in range(k):
        C += terms[p]  # blame
    last, c = C.events[-1], np.empty((m, n), np.float32)
    down = cl.enqueue_copy(queue, c, C.data)
    return c, {"h2d_ms": ms(*ups), "kernel_ms": ms(first, last), "d2h_ms": ms(down, down)}
