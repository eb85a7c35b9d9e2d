# expect: not-zero-copy
import numpy as np
import pyopencl as cl

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx)
with open("mm.cl") as f:
    prg = cl.Program(ctx, f.read()).build()
mf = cl.mem_flags


def matmul(a, b):
    c = np.zeros((a.shape[0], b.shape[1]), dtype=np.float32)
    A = cl.Buffer(ctx, mf.READ_ONLY | mf.USE_HOST_PTR, hostbuf=a)
    B = cl.Buffer(ctx, mf.READ_ONLY | mf.USE_HOST_PTR, hostbuf=b)
    C = cl.Buffer(ctx, mf.WRITE_ONLY | mf.USE_HOST_PTR, hostbuf=c)
    dims = map(np.int32, (*a.shape, b.shape[1]))
    prg.mm(queue, c.shape, None, *dims, A, B, C)
    cl.enqueue_copy(queue, c, C)  # blame
    return c
