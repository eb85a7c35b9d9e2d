"""Inverting an image. README.md is the handout; `grade invert` checks this file."""

from numba import cuda


@cuda.jit
def negate(image, result):
    """Runs once in every thread."""
    # TODO: find this thread's row and column.
    # TODO: if that pixel exists, store the negative of each of its channels in result.


def invert(image):
    """Return the negative of a uint8 image of shape (height, width, 3)."""
    # TODO: copy image to the device, and make room there for the result.
    # TODO: launch negate with enough blocks along both axes.
    # TODO: copy the result back and return it.
    raise NotImplementedError("write invert")
