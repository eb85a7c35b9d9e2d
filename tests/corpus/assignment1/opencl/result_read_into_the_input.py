# expect: input-modified score=75
import pyopencl as cl

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx)
mf = cl.mem_flags
prg = cl.Program(
    ctx,
    """
__kernel void accumulate(__global float *acc, __global const float *x) {
    size_t i = get_global_id(0);
    acc[i] += x[i];
}""",
).build()


def vector_add(a, b):
    acc = cl.Buffer(ctx, mf.READ_WRITE | mf.COPY_HOST_PTR, hostbuf=a)
    x = cl.Buffer(ctx, mf.READ_ONLY | mf.COPY_HOST_PTR, hostbuf=b)
    prg.accumulate(queue, (len(a),), None, acc, x)
    c = a
    cl.enqueue_copy(queue, c, acc)  # blame
    return c
