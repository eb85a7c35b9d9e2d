"""Vector addition. README.md is the handout; `grade assignment1` checks this file."""

import pycuda.autoinit
from pycuda.compiler import SourceModule

module = SourceModule(
    r"""
    // Runs once in every thread.
    __global__ void add(const float* a, const float* b, float* c, int n) {
        // TODO: find this thread's index.
        // TODO: if that element exists, store its sum in c.
    }
    """
)
add = module.get_function("add")


def vector_add(a, b):
    """Return a + b. All three are float32 arrays of one length."""
    # TODO: copy a and b to the device, and make room there for c.
    # TODO: launch add with enough blocks for every element.
    # TODO: copy c back and return it.
    raise NotImplementedError("write vector_add")
