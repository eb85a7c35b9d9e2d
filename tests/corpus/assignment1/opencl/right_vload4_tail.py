# expect: right
import numpy
import pyopencl
import pyopencl.array as cla

SRC = """
kernel void add4(global const float *a, global const float *b, global float *c, uint n) {
    size_t g = get_global_id(0);
    if (4 * g + 3 < n) vstore4(vload4(g, a) + vload4(g, b), g, c);
    else for (size_t i = 4 * g; i < n; ++i) c[i] = a[i] + b[i];
}
"""


class Adder:
    def __init__(self):
        self.ctx = pyopencl.create_some_context(interactive=False)
        self.q = pyopencl.CommandQueue(self.ctx)
        self.k = pyopencl.Kernel(pyopencl.Program(self.ctx, SRC).build(), "add4")
        self.k.set_scalar_arg_dtypes([None, None, None, numpy.uint32])

    def __call__(self, a, b):
        x, y = (cla.to_device(self.q, numpy.ascontiguousarray(v)) for v in (a, b))
        z = cla.empty_like(x)
        groups = (a.size + 255) // 256
        self.k(self.q, (groups * 64,), (64,), x.data, y.data, z.data, a.size)
        return z.get()


vector_add = Adder()
