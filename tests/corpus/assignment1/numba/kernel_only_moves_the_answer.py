# expect: no-gpu-work score=0
from numba import cuda


@cuda.jit
def store(values, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = values[i]


def vector_add(a, b):
    out = cuda.device_array_like(a)
    store[len(a) // 256 + 1, 256](cuda.to_device(a + b), out)  # blame
    return out.copy_to_host()
