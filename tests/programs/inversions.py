"""Ways to solve `invert`. lecture_marks.toml says what each earns."""

import numpy as np
from numba import cuda


@cuda.jit
def flip(cells):
    for i in range(cuda.grid(1), cells.size, cuda.gridsize(1)):
        cells[i] = ~cells[i]


@cuda.jit
def by_pixel(image):
    x, y = cuda.grid(2)
    if y < image.shape[0] and x < image.shape[1]:
        for channel in range(3):
            image[y, x, channel] ^= 255


@cuda.jit
def by_channel(image):
    x, y, channel = cuda.grid(3)
    if y < image.shape[0] and x < image.shape[1]:
        image[y, x, channel] ^= 255


@cuda.jit
def by_row(rows):
    y = cuda.grid(1)
    if y < rows.shape[0]:
        for x in range(rows.shape[1]):
            rows[y, x] ^= 255


def on_a_grid(kernel, *block):
    def solve(image):
        cells = cuda.to_device(image)
        kernel[(-(-image.shape[1] // block[0]), -(-image.shape[0] // block[1])), block](cells)
        return cells

    return solve


def bytes_in_place(image):
    cells = image.flatten()
    flip[40, 100](cells)
    return cells.reshape(image.shape)


def packed(image):
    words = np.pad(image.ravel(), (0, -image.size % 8)).view(np.uint64)
    flip[-(-words.size // 256), 256](words)
    return words.view(np.uint8)[: image.size].reshape(image.shape)


def mapped(image):
    cells = cuda.mapped_array(image.size, np.uint8)
    cells[:] = image.ravel()
    flip[32, 128](cells)
    cuda.synchronize()
    return cells.reshape(image.shape)


def a_row_a_thread(image):
    rows = image.reshape(len(image), -1).copy()
    by_row[-(-len(rows) // 32), 32](rows)
    return rows.reshape(image.shape)


def cupys_own(image):
    import cupy

    return 255 - cupy.asarray(image)


def host_before_two_flips(image):
    cells = cuda.to_device((255 - image).ravel())
    flip[32, 128](cells)
    flip[32, 128](cells)
    return cells.copy_to_host().reshape(image.shape)


def host_beside_a_kernel(image):
    packed(image)
    return 255 - image


blocks_of_8_by_8 = on_a_grid(by_pixel, 8, 8)
blocks_of_16_by_16 = on_a_grid(by_pixel, 16, 16)
blocks_of_10_by_10 = on_a_grid(by_pixel, 10, 10)
channels_along_z = on_a_grid(by_channel, 16, 16, 3)


def solve(solution, *arguments):
    return globals()[solution](*arguments)
