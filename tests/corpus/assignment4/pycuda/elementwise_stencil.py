# expect: right
import pycuda.autoinit  # noqa: F401
import pycuda.gpuarray as ga
from pycuda.elementwise import ElementwiseKernel

diffuse = ElementwiseKernel(
    "float *next, const float *now, float alpha, int side",
    """
    const int y = i / side, x = i % side;
    const bool rim = x == 0 || y == 0 || x == side - 1 || y == side - 1;
    next[i] = rim ? now[i] : now[i] + alpha * (
        now[i + 1] + now[i - 1] + now[i + side] + now[i - side] - 4.0f * now[i])
    """,
    "diffuse",
)


def solve_heat(initial, diffusivity, dx, dt, steps):
    fields = [ga.to_gpu(initial), ga.empty(initial.shape, initial.dtype)]
    for tick in range(steps):
        diffuse(
            fields[1 - tick % 2], fields[tick % 2], diffusivity * dt / (dx * dx), initial.shape[0]
        )
    return fields[steps % 2].get()
