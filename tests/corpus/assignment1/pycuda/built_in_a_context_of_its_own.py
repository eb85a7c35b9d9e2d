# expect: right
import numpy
import pycuda.driver as drv
from pycuda import compiler

SOURCE = """
#include <stdio.h>
#include <stdint.h>
__global__ void vsum(float *dest, const float *left, const float *right, uint32_t count)
{
  const uint32_t hop = blockDim.x * gridDim.x;
  for (uint32_t at = threadIdx.x + blockDim.x * blockIdx.x; at < count; at += hop)
    dest[at] = left[at] + right[at];
}
"""


def vector_add(a, b):
    drv.init()
    gpu = drv.Device(0)
    ctx = gpu.make_context()
    try:
        vsum = compiler.SourceModule(SOURCE, options=["-O2"]).get_function("vsum")
        width = gpu.get_attribute(drv.device_attribute.WARP_SIZE) * 4
        dest = numpy.zeros_like(a)
        vsum(
            drv.Out(dest),
            drv.In(a),
            drv.In(b),
            numpy.uint32(len(a)),
            block=(width, 1, 1),
            grid=(min(len(a) // width + 1, 4096), 1),
        )
    finally:
        ctx.pop()
    return dest
