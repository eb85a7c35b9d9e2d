import numpy as np


def exclusive_scan(numbers, out, n):
    out[0] = 0
    np.cumsum(numbers[:-1], dtype=np.int32, out=out[1:])
