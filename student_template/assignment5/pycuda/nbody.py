"""The N-body potential. README.md is the handout; `grade assignment5` checks this file."""

import pycuda.autoinit
from pycuda.compiler import SourceModule

module = SourceModule(
    r"""
    // Runs once in every thread.
    __global__ void sum_pairs(const double* position, double* potential, int n) {
        // TODO: find this thread's body.
        // TODO: if it exists, add up what every other body contributes.
        // TODO: for speed, stage the other bodies in shared memory.
    }
    """
)
sum_pairs = module.get_function("sum_pairs")


def calculate_potential(position):
    """Return the float64 potential at each of the n bodies. `position` is (n, 3)."""
    # TODO: copy the positions to the device, and make room there for the answer.
    # TODO: launch sum_pairs with enough blocks for every body.
    # TODO: copy the answer back and return it.
    raise NotImplementedError("write calculate_potential")
