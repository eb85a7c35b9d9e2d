"""A timed matrix product in NumPy, whose BLAS uses all CPU cores."""

import time


def timed_matmul(a, b):
    start = time.perf_counter()
    c = a @ b
    milliseconds = (time.perf_counter() - start) * 1000
    return c, {"h2d_ms": 0.0, "kernel_ms": milliseconds, "d2h_ms": 0.0}
