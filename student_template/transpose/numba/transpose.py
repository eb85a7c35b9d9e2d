"""Matrix transpose. README.md is the handout; `grade transpose` checks this file."""

from numba import cuda

TILE = 32


@cuda.jit
def mirror(matrix, result):
    """Each block moves one tile."""
    # TODO: copy this block's tile of matrix into a shared array, along rows.
    # TODO: wait until the whole tile is there.
    # TODO: write it to its mirrored place in result, again along rows.


def transpose(matrix):
    """Return the n by m transpose of a float32 matrix of m by n."""
    # TODO: copy matrix to the device, and make room there for the result.
    # TODO: launch mirror with one block for each tile.
    # TODO: copy the result back and return it.
    raise NotImplementedError("write transpose")
