# expect: argument-mismatch score=0
import pyopencl as cl
import pyopencl.array as cla

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx)
prg = cl.Program(
    ctx,
    """
__kernel void sum(__global float *a, __global float *b, __global float *c, const int count) {
    int i = get_global_id(0);
    if (i < count) c[i] = a[i] + b[i];
}""",
).build()


def vector_add(a, b):
    d_a, d_b, d_c = cla.to_device(queue, a), cla.to_device(queue, b), cla.empty(queue, len(a), "f")
    prg.sum(queue, a.shape, None, d_a.data, d_b.data, d_c.data, len(a))  # blame
    return d_c.get()
