"""What the OpenCL programs share."""

import numpy as np
import pyopencl as cl

flags = cl.mem_flags
context = cl.create_some_context()
queue = cl.CommandQueue(context)
READ, WRITE = cl.map_flags.READ, cl.map_flags.WRITE


def timed_queue():
    return cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)


def out_of_order_queue():
    return cl.CommandQueue(
        context, properties=cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    )


def ramp(n, dtype=np.float32):
    return np.arange(1, n + 1, dtype=dtype)


def upload(values):
    return cl.Buffer(context, flags.COPY_HOST_PTR, hostbuf=values)


def empty(nbytes, kind=flags.READ_WRITE):
    return cl.Buffer(context, kind, nbytes)


def download(buffer, dtype=np.float32):
    values = np.empty(buffer.size // np.dtype(dtype).itemsize, dtype)
    cl.enqueue_copy(queue, values, buffer)
    return values


def doubler():
    source = "__kernel void twice(__global float *cells) { cells[get_global_id(0)] *= 2; }"
    return cl.Program(context, source).build().twice
