from numba import cuda, float32

THREADS = 64
TILE = 16


@cuda.jit
def number(out):
    """One block has a thread for each cell. Set each cell to its own index."""


@cuda.jit
def scale(x, factor, out):
    """There are several blocks, and more threads than cells. Set out to x times factor."""


@cuda.jit
def negate(x, out):
    """There are fewer threads than cells. Set out to -x."""


@cuda.jit
def outer(x, y, out):
    """The grid's x runs along the columns. Set out[row, column] to y[row] * x[column]."""


@cuda.jit
def count_positive(x, count):
    """Add to count[0] the number of cells of x that are above 0."""


@cuda.jit
def reverse(x):
    """One block has a thread for each of the THREADS cells. Reverse x in place."""


@cuda.jit
def differences(x, out):
    """One block has THREADS threads and cells. Set out[i] to x[i] - x[i - 1], and out[0] to x[0].

    A thread may read x only once.
    """


@cuda.jit
def block_sums(x, sums):
    """Set sums[b] to the sum of block b's THREADS cells. The last block may have fewer.

    A thread may read x only once, and write only once.
    """


@cuda.jit
def running_sums(x, out):
    """One block has THREADS threads and cells. Set out[i] to x[0] + ... + x[i].

    A thread may read x only once, and write only once.
    """


@cuda.jit
def matmul(a, b, out):
    """Set out to a @ b. All are square, with a side that is a multiple of TILE.

    Blocks have TILE by TILE threads. A thread may read two cells for each tile along a side.
    """
