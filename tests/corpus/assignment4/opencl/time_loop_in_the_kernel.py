# expect: race
import numpy as np
import pyopencl as cl
import pyopencl.array as cla

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx)
solver = cl.Program(
    ctx,
    """
__kernel void solve(__global float *u, __global float *v, int n, float r, int steps) {
    int x = get_global_id(0), y = get_global_id(1), p = y * n + x;
    bool inside = x > 0 && y > 0 && x < n - 1 && y < n - 1;
    for (int t = 0; t < steps; t++) {
        if (inside)
            v[p] = u[p] + r * (u[p - 1] + u[p + 1] + u[p - n] + u[p + n] - 4 * u[p]);  // blame
        barrier(CLK_GLOBAL_MEM_FENCE);
        __global float *swap = u; u = v; v = swap;
    }
}""",
).build()


def solve_heat(initial, diffusivity, dx, dt, steps):
    n = len(initial)
    fields = [cla.to_device(queue, initial) for _ in range(2)]
    size = (n + 7) // 8 * 8
    scalars = np.int32(n), np.float32(diffusivity * dt / dx**2), np.int32(steps)
    solver.solve(queue, (size, size), (8, 8), fields[0].data, fields[1].data, *scalars)
    return fields[steps % 2].get()
