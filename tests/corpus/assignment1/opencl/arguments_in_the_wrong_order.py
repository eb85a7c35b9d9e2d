# expect: unwritten-output score=0
import numpy as np
import pyopencl as cl

SOURCE = """
kernel void vsum(global float *result, global const float *p, global const float *q) {
    result[get_global_id(0)] = p[get_global_id(0)] + q[get_global_id(0)];
}
"""
context = cl.create_some_context(interactive=False)
commands = cl.CommandQueue(context)
vsum = cl.Program(context, SOURCE).build().vsum


def vector_add(a, b):
    c = np.zeros_like(a)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    a_buf, b_buf, c_buf = (cl.Buffer(context, flags, hostbuf=x) for x in (a, b, c))
    vsum(commands, a.shape, None, a_buf, b_buf, c_buf)  # blame
    cl.enqueue_copy(commands, c, c_buf)
    return c
