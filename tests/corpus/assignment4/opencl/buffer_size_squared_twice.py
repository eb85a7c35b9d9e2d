# expect: out-of-memory also=unsupported
import numpy as np
import pyopencl as cl

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx)
mf = cl.mem_flags
SOURCE = """
__kernel void heat(__global const float *u, __global float *v, float r) {
    int x = get_global_id(0), y = get_global_id(1), n = get_global_size(0), p = y * n + x;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        v[p] = u[p] + r * (u[p - 1] + u[p + 1] + u[p - n] + u[p + n] - 4.0f * u[p]);
}"""
step = cl.Program(ctx, SOURCE).build().heat


def solve_heat(initial, diffusivity, dx, dt, steps):
    n = initial.size
    u, v = (cl.Buffer(ctx, mf.READ_WRITE, 4 * n * n) for _ in range(2))  # blame
    cl.enqueue_copy(queue, u, initial)  # blame
    cl.enqueue_copy(queue, v, initial)
    for _ in range(steps):
        step(queue, initial.shape, None, u, v, np.float32(diffusivity * dt / dx**2))
        u, v = v, u
    field = np.empty_like(initial)
    cl.enqueue_copy(queue, field, u)
    return field
