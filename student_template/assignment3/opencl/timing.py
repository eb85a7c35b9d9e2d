"""Timing with events. README.md is the handout; `grade assignment3` checks this file."""

import pyopencl as cl

SOURCE = """
// Runs once in every work-item.
__kernel void multiply(__global const float *a, __global const float *b, __global float *c,
                       int m, int k, int n)
{
    // TODO: compute this work-item's cell of c, as in assignment 2.
}
"""

# Keep these outside your function: a new context and a build cost 100 ms or more each call.
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
multiply = cl.Program(context, SOURCE).build().multiply


def timed_matmul(a, b):
    """Return (a @ b, {"h2d_ms": ..., "kernel_ms": ..., "d2h_ms": ...})."""
    # TODO: upload a and b with enqueue_copy, and keep the events. COPY_HOST_PTR gives none.
    # TODO: launch multiply and download c, keeping their events too.
    # TODO: wait, then read profile.start and profile.end of each. They are in nanoseconds.
    raise NotImplementedError("write timed_matmul")
