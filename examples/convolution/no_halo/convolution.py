"""Each block pads its tile with zeros, as if it held the whole signal."""

import math

from numba import cuda, float32

THREADS = 256


@cuda.jit
def apply_filter(signal, left, centre, right, result):
    tile = cuda.shared.array(THREADS, float32)
    i, t = cuda.grid(1), cuda.threadIdx.x
    tile[t] = signal[i] if i < signal.size else float32(0)
    cuda.syncthreads()
    if i < signal.size:
        before = tile[t - 1] if t > 0 else float32(0)
        after = tile[t + 1] if t + 1 < THREADS else float32(0)
        result[i] = left * before + centre * tile[t] + right * after  # expect: wrong-result


def convolve(signal, weights):
    result = cuda.device_array_like(signal)
    blocks = math.ceil(signal.size / THREADS)
    apply_filter[blocks, THREADS](cuda.to_device(signal), *weights, result)
    return result.copy_to_host()
