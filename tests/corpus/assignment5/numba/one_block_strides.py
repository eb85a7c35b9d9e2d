# expect: serial-kernel
import math

from numba import cuda


@cuda.jit
def pot(p, out):
    n = len(p)
    for i in range(cuda.threadIdx.x, n, cuda.blockDim.x):
        x, y, z = p[i]
        s = 0.0
        for j in range(n):
            if i == j:
                continue
            s -= 1 / math.sqrt((x - p[j, 0]) ** 2 + (y - p[j, 1]) ** 2 + (z - p[j, 2]) ** 2)
        out[i] = s / n


def calculate_potential(position):
    out = cuda.device_array(position.shape[0])
    pot[1, 256](cuda.to_device(position), out)  # blame
    return out.copy_to_host()
