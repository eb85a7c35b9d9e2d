# expect: compile-error score=0
import cupy as cp

stencil = cp.RawKernel(
    r"""
extern "C" __global__ void stencil(const float *in, float *out, int n, float k) {
    int cell = blockIdx.x * blockDim.x + threadIdx.x;
    int i = cell / n, j = cell % n;
    if (i > 0 && i < n - 1 && j > 0 && j < n - 1) {
        float lap = in[cell - n] + in[cell + n] + in[cell - 1] + in[cell + 1]  // blame
        out[cell] = in[cell] + k * (lap - 4 * in[cell]);  // blame
    }
}""",
    "stencil",
)


def solve_heat(initial, diffusivity, dx, dt, steps):
    a, b = cp.asarray(initial), cp.zeros(initial.shape, cp.float32)
    for _ in range(steps):
        stencil((a.size // 256 + 1,), (256,), (a, b, len(a), cp.float32(diffusivity * dt / dx**2)))
        a, b = b, a
    return a.get()
