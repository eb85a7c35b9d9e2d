"""N-body forces. README.md is the handout; `grade forces` checks this file."""

import numpy as np
from numba import cuda, float32, njit, prange

SOFTENING = float32(0.01)


def accelerations(position, mass):
    """Return a float32 array of position's shape, (3, n)."""
    # TODO: for each body, add up the pulls of all the others. Begin with @njit and two loops.
    # TODO: once that is right, climb the handout's ladder.
    raise NotImplementedError("write accelerations")
