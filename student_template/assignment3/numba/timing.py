"""Timing with events. README.md is the handout; `grade assignment3` checks this file."""

from numba import cuda


@cuda.jit
def multiply(a, b, c):
    """Runs once in every thread."""
    # TODO: compute this thread's cell of c, as in assignment 2.


def timed_matmul(a, b):
    """Return (a @ b, {"h2d_ms": ..., "kernel_ms": ..., "d2h_ms": ...})."""
    # TODO: upload a and b between two events.
    # TODO: get multiply compiled, then launch it between two events.
    # TODO: download c between two events.
    # TODO: wait for the last event, and read the three times.
    raise NotImplementedError("write timed_matmul")
