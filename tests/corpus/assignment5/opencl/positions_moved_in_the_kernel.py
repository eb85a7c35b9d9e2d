# expect: race
import pyopencl as cl
import pyopencl.array as cla

ctx = cl.create_some_context()
queue = cl.CommandQueue(ctx)
nbody = (
    cl.Program(
        ctx,
        """
__kernel void nbody(__global double *pos, __global double *phi) {
    const int i = get_global_id(0), n = get_global_size(0);
    double3 me = vload3(i, pos), pull = 0;
    double sum = 0;
    for (int j = 0; j < n; j++) {
        if (j == i) continue;
        double3 d = (double3)(pos[3 * j], pos[3 * j + 1], pos[3 * j + 2]) - me;  // blame
        double inverse = rsqrt(dot(d, d));
        sum += inverse;
        pull += d * inverse * inverse * inverse / n;
    }
    phi[i] = -sum / n;
    vstore3(me + 0.01 * pull, i, pos);  // blame
}""",
    )
    .build()
    .nbody
)


def calculate_potential(position):
    pos, phi = cla.to_device(queue, position), cla.zeros(queue, len(position), float)
    nbody(queue, phi.shape, None, pos.data, phi.data)
    return phi.get()
