# expect: right
import cupy as cp
from cupyx import jit


@jit.rawkernel()
def add(x, y, z, size):
    tid = jit.blockIdx.x * jit.blockDim.x + jit.threadIdx.x
    for i in range(tid, size, jit.gridDim.x * jit.blockDim.x):
        z[i] = x[i] + y[i]


def vector_add(a, b):
    x, y = cp.asarray(a), cp.asarray(b)
    z = cp.empty_like(x)
    add[int(cp.ceil(a.size / 1024)), 256](x, y, z, cp.uint32(a.size))
    return z.get()
