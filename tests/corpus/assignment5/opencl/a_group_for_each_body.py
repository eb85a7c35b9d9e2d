# expect: right
import numpy as np
import pyopencl as cl
import pyopencl.array as A

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx)
W = 32
prg = cl.Program(
    ctx,
    """
kernel void row(global const double4 *p, global double *phi, int n, local double *part) {
    int i = get_group_id(0), l = get_local_id(0);
    part[l] = 0;
    for (int j = l; j < n; j += get_local_size(0))
        part[l] -= j == i ? 0.0 : p[j].w / distance(p[i].xyz, p[j].xyz);
    for (int s = get_local_size(0) >> 1; s > 0; s >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < s) part[l] += part[l + s];
    }
    if (!l) phi[i] = part[0];
}""",
).build()


def calculate_potential(position):
    n = position.shape[0]
    p = A.to_device(queue, np.hstack([position, np.full((n, 1), 1 / n)]))
    phi = A.zeros(queue, n, np.float64)
    prg.row(queue, (n * W,), (W,), p.data, phi.data, np.intc(n), cl.LocalMemory(8 * W))
    return phi.get()
