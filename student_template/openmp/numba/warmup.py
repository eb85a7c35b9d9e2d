"""Threads on the CPU. README.md is the handout; `grade openmp` checks this file."""

import numpy as np
from numba import get_thread_id, njit, prange


def thread_numbers(x):
    """Return the square roots of x, and for each the number of the thread that took it."""
    # TODO: put @njit(parallel=True) above this function, and make the two arrays.
    # TODO: fill them in a prange loop.
    raise NotImplementedError("write thread_numbers")


def vector_add(a, b):
    """Return a + b."""
    # TODO: one prange loop.
    raise NotImplementedError("write vector_add")


def total(x):
    """Return the sum of x."""
    # TODO: add into a plain variable, in a prange loop.
    raise NotImplementedError("write total")
