# expect: race
import math

from numba import cuda, float64


@cuda.jit
def one_body(p, out):
    total = cuda.shared.array(1, float64)
    me, t = cuda.blockIdx.x, cuda.threadIdx.x
    if t == 0:
        total[0] = 0
    cuda.syncthreads()
    mine = 0.0
    for j in range(t, len(p), cuda.blockDim.x):
        if j != me:
            r2 = (p[me, 0] - p[j, 0]) ** 2 + (p[me, 1] - p[j, 1]) ** 2 + (p[me, 2] - p[j, 2]) ** 2
            mine += 1 / math.sqrt(r2)
    total[0] += mine  # blame
    cuda.syncthreads()
    if t == 0:
        out[me] = -total[0] / len(p)


def calculate_potential(position):
    out = cuda.device_array(len(position))
    one_body[len(position), 32](cuda.to_device(position), out)
    return out.copy_to_host()
