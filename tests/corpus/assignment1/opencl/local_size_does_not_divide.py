# expect: invalid-launch
import numpy as np
import pyopencl as cl
import pyopencl.array as cla

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx)
program = cl.Program(
    ctx,
    """
__kernel void add(__global const float *a, __global const float *b, __global float *c, int n) {
    int gid = get_global_id(0);
    if (gid < n) c[gid] = a[gid] + b[gid];
}""",
).build()


def vector_add(a, b):
    x, y = cla.to_device(queue, a), cla.to_device(queue, b)
    z = cla.empty_like(x)
    program.add(queue, a.shape, (64,), x.data, y.data, z.data, np.int32(a.size))  # blame
    return z.get()
