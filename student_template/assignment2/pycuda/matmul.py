"""A zero-copy matrix product. README.md is the handout; `grade assignment2` checks this file."""

import pycuda.autoinit
from pycuda.compiler import SourceModule

module = SourceModule(
    r"""
    // Runs once in every thread.
    __global__ void multiply(const float* a, const float* b, float* c, int m, int k, int n) {
        // TODO: find this thread's row and column.
        // TODO: if that cell of c exists, compute it.
        // TODO: for speed, stage tiles of a and b in shared memory.
    }
    """
)
multiply = module.get_function("multiply")


def matmul(a, b):
    """Return the float32 product of a, which is (m, k), and b, which is (k, n)."""
    # TODO: put a, b and c in mapped host memory.
    # TODO: launch multiply on a grid that covers c.
    # TODO: wait for it, and return c.
    raise NotImplementedError("write matmul")
