"""Leaves out the right and bottom edges, unless the size is a multiple of the block's."""

from numba import cuda

BLOCK = (32, 8)


@cuda.jit
def negate(image, result):
    column, row = cuda.grid(2)
    if row < image.shape[0] and column < image.shape[1]:
        for channel in range(3):
            result[row, column, channel] = 255 - image[row, column, channel]


def invert(image):
    height, width, _ = image.shape
    result = cuda.device_array_like(image)
    blocks = (max(width // BLOCK[0], 1), max(height // BLOCK[1], 1))
    negate[blocks, BLOCK](cuda.to_device(image), result)  # expect: unwritten-output
    return result.copy_to_host()
