# expect: wrong-result score=0 says="one step too many"
import numpy as np
import pyopencl as cl
import pyopencl.array as cla

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx)
SOURCE = """
__kernel void heat(__global const float *u, __global float *v, float r) {
    int x = get_global_id(0), y = get_global_id(1), n = get_global_size(0), p = y * n + x;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        v[p] = u[p] + r * (u[p - 1] + u[p + 1] + u[p - n] + u[p + n] - 4.0f * u[p]);
}"""
step = cl.Program(ctx, SOURCE).build().heat


def solve_heat(initial, diffusivity, dx, dt, steps):
    old, new = cla.to_device(queue, initial), cla.to_device(queue, initial)
    r = np.float32(diffusivity * dt / dx**2)
    t = 0
    while t <= steps:
        step(queue, initial.shape, None, old.data, new.data, r)  # blame
        old, new = new, old
        t += 1
    return old.get()
