# expect: out-of-bounds
import numpy as np
import pyopencl as cl

ctx = cl.Context(dev_type=cl.device_type.GPU)
q = cl.CommandQueue(ctx)
prg = cl.Program(
    ctx,
    """
__kernel void vadd(__global float *a, __global float *b) {
    int i = get_global_id(0);
    a[i] += b[i];  // blame
}""",
).build()


def vector_add(a, b):
    bufs = [cl.Buffer(ctx, cl.mem_flags.COPY_HOST_PTR, hostbuf=v) for v in (a, b)]
    prg.vadd(q, ((a.size + 63) // 64 * 64,), (64,), *bufs)
    c = np.zeros_like(a)
    cl.enqueue_copy(q, c, bufs[0]).wait()
    return c
