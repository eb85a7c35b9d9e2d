# expect: argument-mismatch
import numpy as np
import pyopencl as cl

KERNEL = r"""
#pragma OPENCL EXTENSION cl_khr_fp64: enable
typedef struct { REAL x, y, z; } body;
inline REAL dist(body p, body q) { return sqrt((p.x-q.x)*(p.x-q.x) + (p.y-q.y)*(p.y-q.y)
                                             + pow(p.z-q.z, 2)); }
__kernel void phi(__global body *b, __global REAL *out) {
    int me = get_global_id(0), n = get_global_size(0);
    REAL sum = 0;
    for (int j = 0; j < n; j++) {
        if (j == me) continue;
        sum += 1.0 / dist(b[me], b[j]);
    }
    out[me] = sum;
}"""
ctx = cl.Context([cl.get_platforms()[0].get_devices()[0]])
queue = cl.CommandQueue(ctx)
program = cl.Program(ctx, KERNEL).build(options="-D REAL=float")


def calculate_potential(position):
    n = len(position)
    b = cl.Buffer(ctx, cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR, hostbuf=position)
    out = cl.Buffer(ctx, cl.mem_flags.WRITE_ONLY, 8 * n)
    program.phi(queue, (n,), None, b, out)  # blame
    result = np.empty(n)
    cl.enqueue_copy(queue, result, out)  # blame
    return -result / n
