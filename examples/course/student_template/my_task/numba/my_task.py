"""README.md is the handout; `grade my_task` checks this file."""

from numba import cuda


@cuda.jit
def kernel(x, y):
    """Runs once in every thread."""
    # TODO: find this thread's index, and store its element of y.


def my_task(x):
    # TODO: copy x to the device, launch the kernel, and copy y back.
    raise NotImplementedError("write my_task")
