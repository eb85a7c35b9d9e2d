# expect: right
from numba import cuda, float64
from numba.cuda import libdevice


@cuda.jit
def k(x, y, z, o):
    s = cuda.shared.array(0, float64)
    i = cuda.blockIdx.x
    t = cuda.threadIdx.x
    a = 0.0
    for j in range(t, x.size, cuda.blockDim.x):
        if j != i:
            a += libdevice.rsqrt((x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2 + (z[i] - z[j]) ** 2)
    off = 16
    while off:
        a += cuda.shfl_down_sync(0xFFFFFFFF, a, off)
        off //= 2
    if cuda.laneid == 0:
        s[t // 32] = a
    cuda.syncthreads()
    if t == 0:
        o[i] = -(s[0] + s[1] + s[2] + s[3]) / x.size


def calculate_potential(position):
    n = len(position)
    P = cuda.to_device(position)
    o = cuda.device_array(n)
    k[n, 128, 0, 32](P[:, 0], P[:, 1], P[:, 2], o)
    return o.copy_to_host()
