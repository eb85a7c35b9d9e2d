# expect: right
# ruff: noqa: C408
import numpy as np
import pyopencl as cl

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx, properties=cl.command_queue_properties.PROFILING_ENABLE)
with open("mm.cl") as f:
    prg = cl.Program(ctx, f.read()).build()
mf = cl.mem_flags


def timed_matmul(a, b):
    c = np.empty((a.shape[0], b.shape[1]), np.float32)
    A, B, C = (cl.Buffer(ctx, mf.READ_WRITE, x.nbytes) for x in (a, b, c))
    ups = [cl.enqueue_copy(queue, d, h, is_blocking=False) for d, h in ((A, a), (B, b))]
    dims = [np.int32(x) for x in (*a.shape, b.shape[1])]
    mm = prg.mm
    runs = [mm(queue, c.shape, None, *dims, A, B, C) for _ in range(3)]
    down = cl.enqueue_copy(queue, c, C, is_blocking=False)
    queue.finish()
    stamps = np.array([[e.profile.start, e.profile.end] for e in runs])
    return c, dict(
        h2d_ms=round((ups[-1].profile.end - ups[0].profile.start) / 1e6, 3),
        kernel_ms=np.median(np.diff(stamps)) / 1e6,
        d2h_ms=1e-6 * down.get_profiling_info(cl.profiling_info.END)
        - 1e-6 * down.get_profiling_info(cl.profiling_info.START),
    )
