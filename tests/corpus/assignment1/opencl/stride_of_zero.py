# expect: timeout hangs
import numpy as np
import pyopencl as cl
import pyopencl.array as cla

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx)
add = (
    cl.Program(
        ctx,
        """
__kernel void add(__global float *a, __global float *b, __global float *c, uint n) {
    for (uint i = get_global_id(0); i < n; i += get_global_offset(0))  // blame
        c[i] = a[i] + b[i];  // blame
}""",
    )
    .build()
    .add
)


def vector_add(a, b):
    arrays = [cla.to_device(queue, x) for x in (a, b, np.zeros_like(a))]
    add(queue, (4096,), (128,), *(x.data for x in arrays), np.uint32(a.size))
    return arrays[2].get()
