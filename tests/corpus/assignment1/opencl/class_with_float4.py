# expect: right
import numpy as np
import pyopencl as cl
from pyopencl import array


class Adder:
    SRC = """
    __kernel void add4(__global const float4 *a, __global const float4 *b, __global float4 *c,
                       const unsigned int n) {
        uint i = get_global_id(0);
        if (4 * i + 3 < n) { c[i] = a[i] + b[i]; return; }
        for (uint j = 4 * i; j < n; ++j)
            ((__global float *)c)[j] = ((__global float *)a)[j] + ((__global float *)b)[j];
    }"""

    def __init__(self):
        gpus = [
            d for p in cl.get_platforms() for d in p.get_devices() if d.type == cl.device_type.GPU
        ]
        self.ctx = cl.Context(gpus[:1])
        self.q = cl.CommandQueue(self.ctx, gpus[0])
        self.k = cl.Kernel(cl.Program(self.ctx, self.SRC).build(), "add4")
        self.k.set_scalar_arg_dtypes([None, None, None, np.uint32])
        self.w = self.k.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, gpus[0])

    def __call__(self, a, b):
        x, y = array.to_device(self.q, a), array.to_device(self.q, b)
        z = array.empty_like(x)
        self.k(
            self.q,
            (len(a) // (4 * self.w) + 1,),
            (self.w,),
            x.data,
            y.data,
            z.data,
            len(a),
            g_times_l=True,
        )
        return z.get()


vector_add = Adder()
