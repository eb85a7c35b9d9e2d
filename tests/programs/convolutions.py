"""Ways to solve `convolution`. lecture_marks.toml says what each earns."""

import numpy as np
from numba import cuda, float32


@cuda.jit(device=True)
def cell(x, i):
    return x[i] if 0 <= i < x.size else float32(0)


@cuda.jit
def loop_loads(x, w, out):
    tile, size = cuda.shared.array(1026, float32), cuda.blockDim.x
    for start in range(cuda.blockIdx.x * size, x.size, cuda.gridsize(1)):
        for k in range(cuda.threadIdx.x, size + 2, size):
            tile[k] = cell(x, start + k - 1)
        cuda.syncthreads()
        if start + cuda.threadIdx.x < x.size:
            total = 0.0
            for k in range(3):
                total += w[k] * tile[cuda.threadIdx.x + k]
            out[start + cuda.threadIdx.x] = total
        cuda.syncthreads()


@cuda.jit
def overlapping(x, w, out):
    tile, t = cuda.shared.array(1024, float32), cuda.threadIdx.x
    i = cuda.blockIdx.x * (cuda.blockDim.x - 2) + t - 1
    tile[t] = cell(x, i)
    cuda.syncthreads()
    if 0 < t < cuda.blockDim.x - 1 and i < x.size:
        out[i] = w[0] * tile[t - 1] + w[1] * tile[t] + w[2] * tile[t + 1]


@cuda.jit
def shuffling(x, w, out):
    i = cuda.grid(1)
    own = cell(x, i)
    left, right = cuda.shfl_up_sync(0xFFFFFFFF, own, 1), cuda.shfl_down_sync(0xFFFFFFFF, own, 1)
    if cuda.laneid == 0:
        left = cell(x, i - 1)
    if cuda.laneid == 31:
        right = cell(x, i + 1)
    if i < x.size:
        out[i] = w[0] * left + w[1] * own + w[2] * right


@cuda.jit
def spread_tile(x, w, out):
    tile, t, i = cuda.shared.array((258, 2), float32), cuda.threadIdx.x, cuda.grid(1)
    for k in range(t, 258, 256):
        tile[k, 0] = cell(x, i - t + k - 1)
    cuda.syncthreads()
    if i < x.size:
        out[i] = w[0] * tile[t, 0] + w[1] * tile[t + 1, 0] + w[2] * tile[t + 2, 0]


@cuda.jit
def token_tile(x, w, out):
    tile, t, i = cuda.shared.array(256, float32), cuda.threadIdx.x, cuda.grid(1)
    tile[t] = cell(x, i)
    cuda.syncthreads()
    if i < x.size:
        out[i] = w[0] * cell(x, i - 1) + w[1] * tile[t] + w[2] * cell(x, i + 1)


@cuda.jit
def chunks(x, w, out):
    for i in range(8 * cuda.grid(1), min(8 * cuda.grid(1) + 8, x.size)):
        out[i] = w[0] * cell(x, i - 1) + w[1] * x[i] + w[2] * cell(x, i + 1)


def launching(kernel, threads, cells=0, most_blocks=2**31):
    def solve(x, w):
        out, blocks = cuda.device_array_like(x), -(-x.size // (cells or threads))
        kernel[min(blocks, most_blocks), threads](cuda.to_device(x), cuda.to_device(w), out)
        return out

    return solve


def cupys_own(x, w):
    import cupy

    wide = cupy.asarray(np.pad(x, 1))
    return w[0] * wide[:-2] + w[1] * wide[1:-1] + w[2] * wide[2:]


def host_beside_a_kernel(x, w):
    shuffles(x, w)
    return np.correlate(np.pad(x, 1), w)


tiles_of_32 = launching(loop_loads, 32)
tiles_of_100 = launching(loop_loads, 100)
tiles_of_1024_with_a_loop = launching(loop_loads, 1024, most_blocks=8)
overlapping_32 = launching(overlapping, 32, 30)
overlapping_256 = launching(overlapping, 256, 254)
shuffles = launching(shuffling, 128)
every_other_word = launching(spread_tile, 256)
a_tile_for_show = launching(token_tile, 256)
eight_cells_a_thread = launching(chunks, 128, 1024)


def solve(solution, *arguments):
    return globals()[solution](*arguments)
