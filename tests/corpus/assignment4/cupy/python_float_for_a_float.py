# expect: argument-mismatch
import cupy as cp

step = cp.RawKernel(
    r"""
extern "C" __global__ void step(const float *u, float *v, int n, float r) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
    int p = y * n + x;
    v[p] = u[p] + r * (u[p - 1] + u[p + 1] + u[p - n] + u[p + n] - 4.f * u[p]);
}""",
    "step",
)


def solve_heat(initial, diffusivity, dx, dt, steps):
    n = len(initial)
    u, v = cp.array(initial), cp.array(initial)
    for _ in range(steps):
        step((n // 16 + 1, n // 16 + 1), (16, 16), (u, v, n, diffusivity * dt / dx**2))  # blame
        u, v = v, u
    return u.get()
