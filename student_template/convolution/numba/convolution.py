"""A three-point filter. README.md is the handout; `grade convolution` checks this file."""

from numba import cuda

THREADS = 256


@cuda.jit
def apply_filter(signal, left, centre, right, result):
    """Each block filters one tile."""
    # TODO: copy this block's cells, and one more on each side, into a shared array.
    # TODO: wait until they are all there.
    # TODO: if this thread's cell exists, store its weighted sum in result.


def convolve(signal, weights):
    """Return the filtered signal. Both arguments are float32, and there are three weights."""
    # TODO: copy signal to the device, and make room there for the result.
    # TODO: launch apply_filter with enough blocks for every cell.
    # TODO: copy the result back and return it.
    raise NotImplementedError("write convolve")
