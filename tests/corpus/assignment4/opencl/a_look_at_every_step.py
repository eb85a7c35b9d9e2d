# expect: copy-in-loop
import os

import pyopencl as cl

os.environ["PYOPENCL_CTX"] = "1"
os.environ["PYOPENCL_COMPILER_OUTPUT"] = "1"


def solve_heat(initial, diffusivity, dx, dt, steps):
    n = initial.shape[0]
    src = f"""
    #define U(i, j) u[(i) * {n} + (j)]
    __kernel void step(__global const float *u, __global float *v) {{
        int i = get_global_id(1), j = get_global_id(0);
        v[i * {n} + j] = U(i, j) + {diffusivity * dt / dx**2}
            * (U(i - 1, j) + U(i + 1, j) + U(i, j - 1) + U(i, j + 1) - 4.0 * U(i, j));
    }}"""
    ctx = cl.create_some_context()
    with cl.CommandQueue(ctx) as q:
        step = cl.Program(ctx, src).build().step
        u = [cl.Buffer(ctx, cl.mem_flags.COPY_HOST_PTR, hostbuf=initial) for _ in "uv"]
        out = initial.copy()
        for t in range(steps):
            step(q, (n - 2, n - 2), None, u[t % 2], u[1 - t % 2], global_offset=(1, 1))
            cl.enqueue_copy(q, out, u[1 - t % 2])  # blame
        cl.enqueue_copy(q, out, u[steps % 2])
    for buf in u:
        buf.release()
    return out
