from numba import cuda, float32

THREADS = 64
TILE = 16


@cuda.jit
def number(out):
    """One block has a thread for each cell. Set each cell to its own index."""
    out[cuda.threadIdx.x] = cuda.threadIdx.x


@cuda.jit
def scale(x, factor, out):
    """There are several blocks, and more threads than cells. Set out to x times factor."""
    i = cuda.grid(1)
    if i < x.size:
        out[i] = x[i] * factor


@cuda.jit
def negate(x, out):
    """There are fewer threads than cells. Set out to -x."""
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        out[i] = -x[i]


@cuda.jit
def outer(x, y, out):
    """The grid's x runs along the columns. Set out[row, column] to y[row] * x[column]."""
    column, row = cuda.grid(2)
    if row < y.size and column < x.size:
        out[row, column] = y[row] * x[column]


@cuda.jit
def count_positive(x, count):
    """Add to count[0] the number of cells of x that are above 0."""
    i = cuda.grid(1)
    if i < x.size and x[i] > 0:
        cuda.atomic.add(count, 0, 1)


@cuda.jit
def reverse(x):
    """One block has a thread for each of the THREADS cells. Reverse x in place."""
    i = cuda.threadIdx.x
    value = x[THREADS - 1 - i]
    x[i] = value  # expect: race


@cuda.jit
def differences(x, out):
    """One block has THREADS threads and cells. Set out[i] to x[i] - x[i - 1], and out[0] to x[0].

    A thread may read x only once.
    """
    cells = cuda.shared.array(THREADS, float32)
    i = cuda.threadIdx.x
    cells[i] = x[i]
    cuda.syncthreads()
    out[i] = cells[i] - cells[i - 1] if i > 0 else cells[i]


@cuda.jit
def block_sums(x, sums):
    """Set sums[b] to the sum of block b's THREADS cells. The last block may have fewer.

    A thread may read x only once, and write only once.
    """
    cells = cuda.shared.array(THREADS, float32)
    own, i = cuda.threadIdx.x, cuda.grid(1)
    cells[own] = x[i] if i < x.size else 0
    half = THREADS // 2
    while half > 0:
        cuda.syncthreads()
        if own < half:
            cells[own] += cells[own + half]
        half //= 2
    if own == 0:
        sums[cuda.blockIdx.x] = cells[0]


@cuda.jit
def running_sums(x, out):
    """One block has THREADS threads and cells. Set out[i] to x[0] + ... + x[i].

    A thread may read x only once, and write only once.
    """
    cells = cuda.shared.array(THREADS, float32)
    i = cuda.threadIdx.x
    total = x[i]
    distance = 1
    while distance < THREADS:
        cells[i] = total
        cuda.syncthreads()
        if i >= distance:
            total += cells[i - distance]
        cuda.syncthreads()
        distance *= 2
    out[i] = total


@cuda.jit
def matmul(a, b, out):
    """Set out to a @ b. All are square, with a side that is a multiple of TILE.

    Blocks have TILE by TILE threads. A thread may read two cells for each tile along a side.
    """
    tile_a = cuda.shared.array((TILE, TILE), float32)
    tile_b = cuda.shared.array((TILE, TILE), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    column, row = cuda.grid(2)
    total = float32(0)
    for start in range(0, a.shape[1], TILE):
        tile_a[y, x] = a[row, start + x]
        tile_b[y, x] = b[start + y, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += tile_a[y, k] * tile_b[k, x]
        cuda.syncthreads()
    out[row, column] = total
