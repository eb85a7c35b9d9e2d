# expect: wrong-unit
import numpy as np
import pyopencl as cl

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx, properties=cl.command_queue_properties.PROFILING_ENABLE)
with open("mm.cl") as f:
    prg = cl.Program(ctx, f.read()).build()
mf = cl.mem_flags


def took(evt):
    evt.wait()
    return 1e-9 * (evt.profile.end - evt.profile.start)  # blame


def timed_matmul(a, b):
    c = np.empty((a.shape[0], b.shape[1]), np.float32)
    A, B, C = (cl.Buffer(ctx, mf.READ_WRITE, x.nbytes) for x in (a, b, c))
    t = {"h2d_ms": took(cl.enqueue_copy(queue, A, a)) + took(cl.enqueue_copy(queue, B, b))}
    t["kernel_ms"] = took(prg.mm(queue, c.shape, None, *np.int32([*a.shape, b.shape[1]]), A, B, C))
    t["d2h_ms"] = took(cl.enqueue_copy(queue, c, C))
    return c, t
