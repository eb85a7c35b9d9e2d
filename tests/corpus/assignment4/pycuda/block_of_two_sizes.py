# expect: invalid-launch says="three sizes"
import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
from pycuda.compiler import SourceModule

step = SourceModule("""
__global__ void step(float *u, float *v, float r, int n) {
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y, i = y * n + x;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        v[i] = u[i] + r * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - 4 * u[i]);
}
""").get_function("step")


def solve_heat(initial, diffusivity, dx, dt, steps):
    n, r = len(initial), np.float32(diffusivity * dt / dx**2)
    u, v = cuda.to_device(initial), cuda.to_device(initial)
    for _ in range(steps):
        step(u, v, r, np.int32(n), block=(16, 16), grid=(n // 16 + 1, n // 16 + 1))  # blame
        u, v = v, u
    return cuda.from_device_like(u, initial)
