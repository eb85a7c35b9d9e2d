"""A zero-copy matrix product. README.md is the handout; `grade assignment2` checks this file."""

import pyopencl as cl

SOURCE = """
// Runs once in every work-item.
__kernel void multiply(__global const float *a, __global const float *b, __global float *c,
                       int m, int k, int n)
{
    // TODO: find this work-item's row and column.
    // TODO: if that cell of c exists, compute it.
    // TODO: for speed, stage tiles of a and b in local memory.
}
"""

# Keep these outside your function: a new context and a build cost 100 ms or more each call.
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
multiply = cl.Program(context, SOURCE).build().multiply


def matmul(a, b):
    """Return the float32 product of a, which is (m, k), and b, which is (k, n)."""
    # TODO: make buffers in host memory for a, b and c, with ALLOC_HOST_PTR or USE_HOST_PTR.
    # TODO: reach them with enqueue_map_buffer, never enqueue_copy. Unmap before the launch.
    # TODO: launch multiply on a range that covers c. Pass the sizes as numpy.int32.
    # TODO: map c, and return its values.
    raise NotImplementedError("write matmul")
