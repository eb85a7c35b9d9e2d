# expect: wrong-result score=0 says="self term"
from numba import cuda
from numba.cuda import libdevice


@cuda.jit
def potential_kernel(xyz, result):
    i = cuda.grid(1)
    if i >= len(xyz):
        return
    x, y, z = xyz[i]
    acc = 0.0
    for j in range(len(xyz)):
        acc += libdevice.rsqrt((x - xyz[j, 0]) ** 2 + (y - xyz[j, 1]) ** 2 + (z - xyz[j, 2]) ** 2)
    result[i] = -acc / len(xyz)  # blame


def calculate_potential(position):
    result = cuda.device_array(len(position))
    potential_kernel.forall(len(position))(cuda.to_device(position), result)
    return result.copy_to_host()
