# expect: divergent-barrier hangs
import numpy as np
import pyopencl as cl
import pyopencl.array as cla

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx)
prg = cl.Program(
    ctx,
    """
kernel void potential(global const double *xyz, global double *out, int n) {
    local double partial[16];
    int i = get_group_id(0), lid = get_local_id(0);
    partial[lid] = 0;
    for (int j = lid; j < n; j += 16) {
        if (j != i) partial[lid] += 1.0 / length(vload3(i, xyz) - vload3(j, xyz));
        barrier(CLK_LOCAL_MEM_FENCE);  // blame
    }
    barrier(CLK_LOCAL_MEM_FENCE);  // blame
    if (lid == 0) {
        double total = 0;
        for (int k = 0; k < 16; k++) total += partial[k];
        out[i] = -total / n;
    }
}""",
).build()


def calculate_potential(position):
    n = position.shape[0]
    xyz, out = cla.to_device(queue, position), cla.empty(queue, (n,), np.float64)
    prg.potential(queue, (16 * n,), (16,), xyz.data, out.data, np.int32(n))
    return out.get()
