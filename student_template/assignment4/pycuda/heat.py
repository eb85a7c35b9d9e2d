"""The heat equation. README.md is the handout; `grade assignment4` checks this file."""

import pycuda.autoinit
from pycuda.compiler import SourceModule

module = SourceModule(
    r"""
    // One time step. Runs once in every thread.
    __global__ void step(const float* before, float* after, float rate, int n) {
        // TODO: find this thread's row and column.
        // TODO: if that cell is in the interior, compute its new value from the old ones.
    }
    """
)
step = module.get_function("step")


def solve_heat(initial, diffusivity, dx, dt, steps):
    """Return the float32 field after `steps` steps. Leave `initial` unchanged."""
    # TODO: make two buffers on the device, each with the right edges.
    # TODO: launch step once for each time step, swapping the buffers.
    # TODO: copy the newest buffer back and return it.
    raise NotImplementedError("write solve_heat")
