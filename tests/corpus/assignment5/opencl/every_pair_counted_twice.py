# expect: wrong-result score=0 says=doubled
import numpy as np
import pyopencl as cl

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx)
mf = cl.mem_flags
prg = cl.Program(
    ctx,
    """
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
__kernel void pot(__global const double *r, __global double *u, const double m) {
    int i = get_global_id(0);
    double s = 0.0;
    for (int j = 0; j < get_global_size(0); j++) {
        double x = r[3*i] - r[3*j], y = r[3*i+1] - r[3*j+1], z = r[3*i+2] - r[3*j+2];
        if (i != j) s += (m + m) / sqrt(x*x + y*y + z*z);
    }
    u[i] = -s;  // blame
}""",
).build()


def calculate_potential(position):
    u = np.empty(len(position))
    r_g = cl.Buffer(ctx, mf.READ_ONLY | mf.COPY_HOST_PTR, hostbuf=position)
    u_g = cl.Buffer(ctx, mf.WRITE_ONLY, u.nbytes)
    prg.pot(queue, u.shape, None, r_g, u_g, np.float64(1 / len(u)))
    cl.enqueue_copy(queue, u, u_g)
    return u
