# expect: right
import math

from numba import cuda, float64

TILE = 64


@cuda.jit
def tiles(padded, n, out):
    tile = cuda.shared.array((3, TILE), float64)
    i, t = cuda.grid(1), cuda.threadIdx.x
    me = min(i, n - 1)
    x, y, z = padded[me]
    total = 0.0
    for base in range(0, len(padded), TILE):
        for axis in range(3):
            tile[axis, t] = padded[base + t, axis]  # garbage past n, which the loop below skips
        cuda.syncthreads()
        for j in range(min(TILE, n - base)):
            if base + j != me:
                total += 1 / math.hypot(math.hypot(x - tile[0, j], y - tile[1, j]), z - tile[2, j])
        cuda.syncthreads()
    out[i] = total


def calculate_potential(position):
    n = len(position)
    blocks = math.ceil(n / TILE)
    padded, out = cuda.device_array((blocks * TILE, 3)), cuda.device_array(blocks * TILE)
    padded[:n].copy_to_device(position)
    tiles[blocks, TILE](padded, n, out)
    return out.copy_to_host()[:n] / -n
