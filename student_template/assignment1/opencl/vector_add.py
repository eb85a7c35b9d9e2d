"""Vector addition. README.md is the handout; `grade assignment1` checks this file."""

import pyopencl as cl

SOURCE = """
// Runs once in every work-item.
__kernel void add(__global const float *a, __global const float *b, __global float *c, int n)
{
    // TODO: find this work-item's index.
    // TODO: if that element exists, store its sum in c.
}
"""

# Keep these outside your function: a new context and a build cost 100 ms or more each call.
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
add = cl.Program(context, SOURCE).build().add


def vector_add(a, b):
    """Return a + b. All three are float32 arrays of one length."""
    # TODO: copy a and b into buffers, and make a buffer for c.
    # TODO: launch add with a work-item for every element. Pass n as a numpy.int32.
    # TODO: copy c back and return it.
    raise NotImplementedError("write vector_add")
