"""N-body potential. README.md is the handout; `grade assignment5` checks this file."""

import pyopencl as cl

SOURCE = """
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// Runs once in every work-item.
__kernel void sum_pairs(__global const double *position, __global double *potential, int n)
{
    // TODO: find this work-item's body.
    // TODO: if it exists, add up what every other body contributes.
    // TODO: for speed, stage the other bodies in local memory.
}
"""

# Keep these outside your function: a new context and a build cost 100 ms or more each call.
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
sum_pairs = cl.Program(context, SOURCE).build().sum_pairs


def calculate_potential(position):
    """Return the float64 potential at each of the n bodies. `position` is (n, 3)."""
    # TODO: copy the positions into a buffer, and make a buffer for the answer.
    # TODO: launch sum_pairs with a work-item for every body.
    # TODO: copy the answer back and return it.
    raise NotImplementedError("write calculate_potential")
