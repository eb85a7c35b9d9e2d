"""Reduction. README.md is the handout; `grade reduction` checks this file."""

from numba import cuda

THREADS = 256


@cuda.jit
def block_sums(values, sums):
    """Each block adds up its part of values, into its own cell of sums."""
    # TODO: put this thread's element, or 0 past the end, into a shared array.
    # TODO: add pairs, step by step, until one cell holds the block's sum.
    # TODO: let one thread store it.


def reduce_sum(values):
    """Return the sum of a float32 array, as one number."""
    # TODO: copy values to the device, and make room there for one sum a block.
    # TODO: launch block_sums.
    # TODO: add up the blocks' sums and return the total.
    raise NotImplementedError("write reduce_sum")
