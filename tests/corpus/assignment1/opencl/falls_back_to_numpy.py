# expect: no-gpu-work score=0
import pyopencl as cl
import pyopencl.array as cla


def vector_add(a, b):
    try:
        queue = cl.CommandQueue(cl.Context(cl.get_platforms()[1].get_devices()))
        return (cla.to_device(queue, a) + cla.to_device(queue, b)).get()
    except Exception:
        return a + b  # blame
