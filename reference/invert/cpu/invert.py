"""An image's negative on one CPU core: the baseline for speedups."""

import numpy as np
from numba import njit


@njit
def negate(image, result):
    for row in range(image.shape[0]):
        for column in range(image.shape[1]):
            for channel in range(3):
                result[row, column, channel] = 255 - image[row, column, channel]


def invert(image):
    result = np.empty_like(image)
    negate(image, result)
    return result
