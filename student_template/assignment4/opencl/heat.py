"""The heat equation. README.md is the handout; `grade assignment4` checks this file."""

import pyopencl as cl

SOURCE = """
// Runs once in every work-item.
__kernel void advance(__global const float *old, __global float *next, int n, float rate)
{
    // TODO: find this work-item's row and column.
    // TODO: if that cell is in the interior, compute its next value from the old ones.
}
"""

# Keep these outside your function: a new context and a build cost 100 ms or more each call.
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
advance = cl.Program(context, SOURCE).build().advance


def solve_heat(initial, diffusivity, dx, dt, steps):
    """Return the float32 field after `steps` steps. Leave `initial` unchanged."""
    # TODO: make two buffers on the device, each with the right edges.
    # TODO: launch advance once for each time step, swapping the buffers.
    # TODO: copy the newest buffer back and return it.
    raise NotImplementedError("write solve_heat")
