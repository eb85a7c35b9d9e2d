# expect: right
import pyopencl as cl
import pyopencl.array as cla

for platform in cl.get_platforms():
    if platform.name == "NVIDIA CUDA":
        devs = platform.get_devices()
queue = cl.CommandQueue(cl.Context(devs))


def vector_add(a, b):
    return cla.to_device(queue, a) + cla.to_device(queue, b)
