# expect: exception score=0
import pyopencl as cl
from pyopencl import array

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx)
source = """
__kernel void vec_add(__global const float *a, __global const float *b, __global float *c) {
    int i = get_global_id(0);
    c[i] = a[i] + b[i];
}"""
prg = cl.Program(ctx, source).build()


def vector_add(a, b):
    a_dev, b_dev = array.to_device(queue, a), array.to_device(queue, b)
    c_dev = array.empty_like(a_dev)
    prg.vector_add(queue, a.shape, None, a_dev.data, b_dev.data, c_dev.data)  # blame
    return c_dev.get()
