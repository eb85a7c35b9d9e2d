"""Right and coalesced, but every cell is loaded from device memory three times."""

import math

from numba import cuda, float32

THREADS = 256


@cuda.jit(device=True)
def cell(signal, i):
    return signal[i] if 0 <= i < signal.size else float32(0)  # expect: memory-traffic


@cuda.jit
def apply_filter(signal, left, centre, right, result):
    i = cuda.grid(1)
    if i < signal.size:
        result[i] = left * cell(signal, i - 1) + centre * signal[i] + right * cell(signal, i + 1)


def convolve(signal, weights):
    result = cuda.device_array_like(signal)
    blocks = math.ceil(signal.size / THREADS)
    apply_filter[blocks, THREADS](cuda.to_device(signal), *weights, result)
    return result.copy_to_host()
