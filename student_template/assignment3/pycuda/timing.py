"""Timing with events. README.md is the handout; `grade assignment3` checks this file."""

import pycuda.autoinit
from pycuda.compiler import SourceModule

module = SourceModule(
    r"""
    // Runs once in every thread.
    __global__ void multiply(const float* a, const float* b, float* c, int m, int k, int n) {
        // TODO: compute this thread's cell of c, as in assignment 2.
    }
    """
)
multiply = module.get_function("multiply")


def timed_matmul(a, b):
    """Return (a @ b, {"h2d_ms": ..., "kernel_ms": ..., "d2h_ms": ...})."""
    # TODO: upload a and b between two events.
    # TODO: launch multiply between two events.
    # TODO: download c between two events.
    # TODO: wait for the last event, and read the three times.
    raise NotImplementedError("write timed_matmul")
