# expect: serial-kernel score=70
import numpy as np
import pyopencl as cl
import pyopencl.array as cla

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx)
task = (
    cl.Program(
        ctx,
        """
__kernel void task(__global const double *p, __global double *phi, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
        double s = 0;
        for (int j = 0; j < n; j++) {
            double x = p[3*i] - p[3*j], y = p[3*i+1] - p[3*j+1], z = p[3*i+2] - p[3*j+2];
            if (j != i) s += rsqrt(x * x + y * y + z * z);
        }
        phi[i] = -s / n;
    }
}""",
    )
    .build()
    .task
)


def calculate_potential(position):
    p, phi = cla.to_device(queue, position), cla.empty(queue, len(position), "d")
    task(queue, (3,), None, p.data, phi.data, np.int32(len(position)))  # blame
    return phi.get()
