# expect: right
import time

import cupy
import numpy

add = cupy.ElementwiseKernel("T x, T y", "T z", "z = x + y", "my_add")


def vector_add(a, b):
    with cupy.cuda.Device(0):
        result = cupy.asnumpy(add(cupy.array(a), cupy.array(b)))
    cupy.get_default_memory_pool().free_all_blocks()
    return result


print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
x = cupy.random.rand(100_000, dtype=cupy.float32).get()
began = time.time()
assert numpy.allclose(vector_add(x, x), 2 * x)
print("took", time.time() - began)
