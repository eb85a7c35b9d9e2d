"""Returns the right answer on a real GPU, and writes past the end of its array."""

from numba import cuda


@cuda.jit
def add(x, y, out):
    i = cuda.grid(1)
    out[i] = x[i] + y[i]


def vector_add(a, b):
    out = cuda.device_array_like(a)
    add[(a.size + 255) // 256, 256](cuda.to_device(a), cuda.to_device(b), out)
    return out.copy_to_host()


# expect: out-of-bounds at line 9
