# expect: wrong-result score=0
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
    flat = initial.flatten()
    u = cl.Buffer(ctx, mf.COPY_HOST_PTR, hostbuf=flat)
    v = cl.Buffer(ctx, mf.COPY_HOST_PTR, hostbuf=flat)
    for _ in range(steps):
        step(queue, initial.shape, None, u, v, np.float32(diffusivity * dt / (dx * dx)))
        u, v = v, u
    cl.enqueue_copy(queue, flat, u)
    return flat  # blame
