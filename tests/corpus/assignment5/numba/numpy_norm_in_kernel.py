# expect: compile-error
import numpy as np
from numba import cuda


@cuda.jit
def potential_kernel(pos, phi):
    i = cuda.grid(1)
    n = pos.shape[0]
    if i < n:
        total = 0.0
        for j in range(n):
            if j != i:
                total += 1.0 / np.linalg.norm(pos[i] - pos[j])  # blame
        phi[i] = -total / n


def calculate_potential(position):
    phi = cuda.device_array(len(position))
    potential_kernel.forall(len(position))(cuda.to_device(position), phi)
    return phi.copy_to_host()
