# expect: out-of-bounds
import numpy as np
import pyopencl as cl
import pyopencl.array as cla

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx)
GROUP = 48
prg = cl.Program(
    ctx,
    """
__kernel void body(__global const double *p, __global double *phi, int n) {
    __local double part[48];
    int i = get_group_id(0), t = get_local_id(0);
    double s = 0;
    for (int j = t; j < n; j += 48)
        if (j != i) s += 1 / distance(vload3(i, p), vload3(j, p));
    part[t] = s;
    for (int gap = 1; gap < 48; gap *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t % (2 * gap) == 0) part[t] += part[t + gap];  // blame
    }
    if (t == 0) phi[i] = -part[0] / n;
}""",
).build()


def calculate_potential(position):
    n = len(position)
    p, phi = cla.to_device(queue, position), cla.empty(queue, n, np.float64)
    prg.body(queue, (n * GROUP,), (GROUP,), p.data, phi.data, np.int32(n))
    return phi.get()
