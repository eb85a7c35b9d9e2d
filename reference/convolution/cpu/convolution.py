"""A three-point filter on one CPU core: the baseline for speedups."""

import numpy as np
from numba import float32, njit


@njit
def apply_filter(signal, left, centre, right, result):
    for i in range(signal.size):
        before = signal[i - 1] if i > 0 else float32(0)
        after = signal[i + 1] if i + 1 < signal.size else float32(0)
        result[i] = left * before + centre * signal[i] + right * after


def convolve(signal, weights):
    result = np.empty_like(signal)
    apply_filter(signal, *weights, result)
    return result
