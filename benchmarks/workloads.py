"""Two algorithms, each as a GPU kernel and as the same loops for one CPU core."""

import math

import numba
import numpy as np
from numba import cuda, float32, float64

TILE = 16
BODIES = 128


@cuda.jit
def matmul_kernel(a, b, c):
    a_tile = cuda.shared.array((TILE, TILE), float32)
    b_tile = cuda.shared.array((TILE, TILE), float32)
    column, row = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for start in range(0, a.shape[1], TILE):
        a_tile[y, x] = a[row, start + x]
        b_tile[y, x] = b[start + y, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += a_tile[y, k] * b_tile[k, x]
        cuda.syncthreads()
    c[row, column] = total


def matmul_on_gpu(a, b, times=1):
    c = cuda.device_array((len(a), b.shape[1]), np.float32)
    blocks = (b.shape[1] // TILE, len(a) // TILE)
    a, b = cuda.to_device(a), cuda.to_device(b)
    for _ in range(times):
        matmul_kernel[blocks, (TILE, TILE)](a, b, c)
    del a, b
    return c.copy_to_host()


@numba.njit
def matmul_on_cpu(a, b):
    c = np.zeros((len(a), b.shape[1]), np.float32)
    a_tile, b_tile = np.empty((TILE, TILE), np.float32), np.empty((TILE, TILE), np.float32)
    for top in range(0, len(a), TILE):
        for left in range(0, b.shape[1], TILE):
            for start in range(0, a.shape[1], TILE):
                for y in range(TILE):
                    for x in range(TILE):
                        a_tile[y, x] = a[top + y, start + x]
                        b_tile[y, x] = b[start + y, left + x]
                for y in range(TILE):
                    for x in range(TILE):
                        total = c[top + y, left + x]
                        for k in range(TILE):
                            total += a_tile[y, k] * b_tile[k, x]
                        c[top + y, left + x] = total
    return c


@cuda.jit
def nbody_kernel(position, potential):
    tile = cuda.shared.array((BODIES, 3), float64)
    i, slot = cuda.grid(1), cuda.threadIdx.x
    x, y, z = position[i, 0], position[i, 1], position[i, 2]
    total = 0.0
    for start in range(0, len(position), BODIES):
        for axis in range(3):
            tile[slot, axis] = position[start + slot, axis]
        cuda.syncthreads()
        for j in range(BODIES):
            if start + j != i:
                dx, dy, dz = tile[j, 0] - x, tile[j, 1] - y, tile[j, 2] - z
                total += 1 / math.sqrt(dx * dx + dy * dy + dz * dz)
        cuda.syncthreads()
    potential[i] = -total / len(position)


def nbody_on_gpu(position):
    potential = cuda.device_array(len(position))
    nbody_kernel[len(position) // BODIES, BODIES](cuda.to_device(position), potential)
    return potential.copy_to_host()


@numba.njit
def nbody_on_cpu(position):
    potential = np.empty(len(position))
    for i in range(len(position)):
        x, y, z = position[i, 0], position[i, 1], position[i, 2]
        total = 0.0
        for j in range(len(position)):
            if j != i:
                dx, dy, dz = position[j, 0] - x, position[j, 1] - y, position[j, 2] - z
                total += 1 / math.sqrt(dx * dx + dy * dy + dz * dz)
        potential[i] = -total / len(position)
    return potential


@cuda.jit
def scale_kernel(cells):
    i = cuda.grid(1)
    cells[i] = cells[i] * 3 + 1


def scale_on_gpu(cells):
    on_device = cuda.to_device(cells)
    scale_kernel[len(cells) // 256, 256](on_device)
    return on_device.copy_to_host(cells)


def scale_in_mapped_memory(cells):
    with cuda.mapped(cells) as mapped:
        scale_kernel[len(cells) // 256, 256](mapped)
