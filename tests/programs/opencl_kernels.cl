#include "opencl_header.h"

__kernel void shift(__global float *x)
{
    x[get_global_id(0) + 1] = 0;
}

__kernel void peek(__global float *x)
{
    x[0] = after(x, 3);
}
