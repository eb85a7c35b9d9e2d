# expect: unwritten-output
import numpy as np
import pyopencl as cl

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx)
prg = cl.Program(
    ctx,
    """
__kernel void sum(__global const float *a, __global const float *b, __global float *c, int n)
{
  int gid = get_local_id(0);
  if (gid < n)
    c[gid] = a[gid] + b[gid];
}
""",
).build()
knl = prg.sum


def vector_add(a, b):
    mf = cl.mem_flags
    a_g = cl.Buffer(ctx, mf.READ_ONLY | mf.COPY_HOST_PTR, hostbuf=a)
    b_g = cl.Buffer(ctx, mf.READ_ONLY | mf.COPY_HOST_PTR, hostbuf=b)
    c_g = cl.Buffer(ctx, mf.WRITE_ONLY, a.nbytes)
    size = (len(a) + 63) // 64 * 64
    knl(queue, (size,), (64,), a_g, b_g, c_g, np.int32(len(a)))  # blame
    c = np.empty_like(a)
    cl.enqueue_copy(queue, c, c_g)
    return c
