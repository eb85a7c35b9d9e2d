# expect: invalid-launch
import math

from numba import cuda

BLOCK_SIZE = 128


@cuda.jit
def potential_of(points, out):
    for i in range(cuda.grid(1), len(points), cuda.gridsize(1)):
        total = 0.0
        for j in range(len(points)):
            p, q = points[i], points[j]
            if j != i:
                total += 1 / math.sqrt((p[0] - q[0]) ** 2 + (p[1] - q[1]) ** 2 + (p[2] - q[2]) ** 2)
        out[i] = -total / len(points)


def calculate_potential(position):
    out = cuda.device_array(len(position))
    potential_of[len(position) // BLOCK_SIZE, BLOCK_SIZE](cuda.to_device(position), out)  # blame
    return out.copy_to_host()
