# expect: no-events
import time

import numpy as np
import pyopencl as cl

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx, properties=cl.command_queue_properties.PROFILING_ENABLE)
with open("mm.cl") as f:
    prg = cl.Program(ctx, f.read()).build()
mf = cl.mem_flags


def timed_matmul(a, b):
    c = np.empty((a.shape[0], b.shape[1]), np.float32)
    t0 = time.time()  # blame
    A, B = (cl.Buffer(ctx, mf.COPY_HOST_PTR, hostbuf=x) for x in (a, b))
    h2d = (time.time() - t0) * 1000  # blame
    C = cl.Buffer(ctx, mf.WRITE_ONLY, c.nbytes)
    k = prg.mm(queue, c.shape, None, *np.int32([*a.shape, b.shape[1]]), A, B, C)
    d = cl.enqueue_copy(queue, c, C)
    k_ms, d_ms = ((e.profile.end - e.profile.start) * 1e-6 for e in (k, d))
    return c, {"h2d_ms": h2d, "kernel_ms": k_ms, "d2h_ms": d_ms}
