# expect: wrong-result
import numpy as np
import pyopencl as cl

ctx = cl.create_some_context(False)
q = cl.CommandQueue(ctx)
step = (
    cl.Program(
        ctx,
        """
__kernel void step_(__global const float* u, __global float* v, float r, int n) {
    int p = (get_global_id(1) + 1) * n + get_global_id(0) + 1;
    v[p] = u[p] + r * (u[p-1] + u[p+1] + u[p-n] + u[p+n] - 4.0f * u[p]);  // blame
}""",
    )
    .build()
    .step_
)


def solve_heat(initial, diffusivity, dx, dt, steps):
    n = len(initial)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    u, v = (cl.Buffer(ctx, flags, hostbuf=initial) for _ in range(2))
    r = np.float32(diffusivity * dt / dx * 2)  # blame
    for _ in range(steps):
        step(q, (n - 2, n - 2), None, u, v, r, np.int32(n))
        u, v = v, u
    out = np.empty_like(initial)
    cl.enqueue_copy(q, out, u)
    return out
