"""Ways to solve `transpose`. lecture_marks.toml says what each earns."""

import numpy as np
from numba import cuda, float32


def tiled(side, width, block_rows, swizzle=0):
    @cuda.jit
    def kernel(a, out):
        tile, x = cuda.shared.array((side, width), float32), cuda.threadIdx.x
        across = (a.shape[1] + side - 1) // side
        tiles = across * ((a.shape[0] + side - 1) // side)
        for number in range(cuda.blockIdx.x, tiles, cuda.gridDim.x):
            top, left = number // across * side, number % across * side
            for y in range(cuda.threadIdx.y, side, block_rows):
                if top + y < a.shape[0] and left + x < a.shape[1]:
                    tile[y, x ^ (y & swizzle)] = a[top + y, left + x]
            cuda.syncthreads()
            for y in range(cuda.threadIdx.y, side, block_rows):
                if left + y < a.shape[1] and top + x < a.shape[0]:
                    out[left + y, top + x] = tile[x, y ^ (x & swizzle)]
            cuda.syncthreads()

    def solve(a):
        out = np.empty(a.shape[::-1], a.dtype)
        kernel[24, (side, block_rows)](a, out)
        return out

    return solve


@cuda.jit
def gather(a, out):
    j, i = cuda.grid(2)
    if i < out.shape[0] and j < out.shape[1]:
        out[i, j] = a[j, i]


@cuda.jit
def copy(a, out):
    for i in range(cuda.grid(1), a.size, cuda.gridsize(1)):
        out[i] = a[i]


def naive(side):
    def solve(a):
        out = cuda.device_array(a.shape[::-1], a.dtype)
        blocks = tuple(-(-size // side) for size in a.shape)
        gather[blocks, (side, side)](cuda.to_device(a), out)
        return out

    return solve


def through_the_gpu(a):
    out = cuda.device_array(a.size, a.dtype)
    copy[16, 256](cuda.to_device(a.ravel()), out)
    return out.copy_to_host().reshape(a.shape)


def padded_on_the_host(a):
    whole = np.pad(a, [(0, -size % 32) for size in a.shape])
    return padded_32(whole)[: a.shape[1], : a.shape[0]]


def numbas_own(a):
    return cuda.to_device(a).transpose()


def cupys_own(a):
    import cupy

    return cupy.ascontiguousarray(cupy.asarray(a).T)


def host_before_a_copy(a):
    return through_the_gpu(a.T.copy())


def host_after_a_copy(a):
    return through_the_gpu(a).T


def host_beside_a_kernel(a):
    padded_32(a)
    return a.T


naive_8, naive_16 = naive(8), naive(16)
unpadded_16 = tiled(16, 16, 16)
padded_16 = tiled(16, 17, 16)
padded_32 = tiled(32, 33, 32)
padded_64 = tiled(64, 65, 4)
swizzled = tiled(32, 32, 8, swizzle=31)


def solve(solution, *arguments):
    return globals()[solution](*arguments)
