# expect: race
import numpy as np
import pyopencl as cl
import pyopencl.array

ctx = cl.create_some_context(False)
q = cl.CommandQueue(ctx)
pot = (
    cl.Program(
        ctx,
        """
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
__kernel void pot(__global const double* p, __global double* out, __local double3* tile, int n) {
    int i = get_global_id(0), l = get_local_id(0), w = get_local_size(0);
    double3 me = vload3(min(i, n - 1), p);
    double s = 0;
    for (int base = 0; base < n; base += w) {
        if (base + l < n) tile[l] = vload3(base + l, p);  // blame
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < min(w, n - base); j++)
            if (base + j != i) s += 1.0 / distance(me, tile[j]);  // blame
    }
    if (i < n) out[i] = -s / n;
}""",
    )
    .build()
    .pot
)


def calculate_potential(position):
    n = len(position)
    p = cl.array.to_device(q, position)
    out = cl.array.empty(q, n, np.float64)
    pot(q, ((n + 63) // 64 * 64,), (64,), p.data, out.data, cl.LocalMemory(64 * 32), np.int32(n))
    return out.get()
