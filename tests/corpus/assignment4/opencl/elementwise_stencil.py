# expect: right
import pyopencl as cl
import pyopencl.array
from pyopencl.elementwise import ElementwiseKernel

ctx = cl.create_some_context(False)
q = cl.CommandQueue(ctx)
update = ElementwiseKernel(
    ctx,
    "float *v, float *u, int w, float r",
    """
    int y = i / w, x = i % w;
    bool edge = x == 0 || y == 0 || x == w - 1 || y == w - 1;
    v[i] = edge ? 0 : u[i] + r * (u[i - 1] + u[i + 1] + u[i - w] + u[i + w] - 4 * u[i])""",
    "update",
)


def solve_heat(initial, diffusivity, dx, dt, steps):
    u = cl.array.to_device(q, initial)
    v = cl.array.empty_like(u)
    for _ in range(steps):
        update(v, u, len(initial), diffusivity * dt / dx / dx)
        u, v = v, u
    return u.get()
