"""The heat equation: one cell a work-item, one launch a step, two buffers on the device."""

import math

import numpy as np
import pyopencl as cl

GROUP = (32, 8)

SOURCE = """
__kernel void advance(__global const float *old, __global float *next, int n, float rate)
{
    // Dimension 0 runs along a row, so that neighbouring work-items read neighbouring cells.
    int j = get_global_id(0), i = get_global_id(1);
    if (0 < i && i < n - 1 && 0 < j && j < n - 1) {
        int cell = i * n + j;
        float centre = old[cell];
        float around = old[cell - n] + old[cell + n] + old[cell - 1] + old[cell + 1];
        next[cell] = centre + rate * (around - 4.0f * centre);
    }
}
"""

# Made once: a context and a build each take far longer than a call should.
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
advance = cl.Program(context, SOURCE).build().advance
# With the types known, a launch takes plain numbers, and costs the host less.
advance.set_scalar_arg_dtypes([None, None, np.int32, np.float32])


def solve_heat(initial, diffusivity, dx, dt, steps):
    rate = diffusivity * dt / dx**2
    n = len(initial)
    items = tuple(math.ceil(n / size) * size for size in GROUP)

    # The kernel never writes the edges, so both buffers must start with them.
    old = cl.Buffer(context, cl.mem_flags.READ_WRITE, initial.nbytes)
    new = cl.Buffer(context, cl.mem_flags.READ_WRITE, initial.nbytes)
    cl.enqueue_copy(queue, old, initial)
    cl.enqueue_copy(queue, new, old)
    for _ in range(steps):
        advance(queue, items, GROUP, old, new, n, rate)
        old, new = new, old

    field = np.empty_like(initial)
    cl.enqueue_copy(queue, field, old)
    return field
