"""What PyCUDA refuses before it reaches the driver, and near misses that it takes."""

import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
from pycuda import gpuarray
from pycuda.compiler import SourceModule
from pycuda.elementwise import ElementwiseKernel

# Each line starts with a class that the exception belongs to, or with `-` for none.
CASES = """
TypeError f(m, 1, block=B)
TypeError f(m, 1.0, block=B)
TypeError f(m, np.bool_(1), block=B)
TypeError f(None, n, block=B)
TypeError f(x[2:].gpudata, n, block=B)
- f(x[2:], n, block=B, grid=(1,))
- f(np.intp(int(m)), np.array(1, 'i4'), block=B, grid=())
ValueError f(m, n)
ValueError f(m, n, block=B, blocks=B)
TypeError f(m, n, block=(4, 1))
TypeError f(m, n, block=[4, 1, 1])
TypeError f(m, n, block=(4.0, 1, 1))
TypeError f(m, n, block=(np.int32(4), 1, 1))
TypeError f(m, n, block=B, grid=4)
TypeError f(m, n, block=B, grid=(np.int64(4), 1))
OverflowError f(m, n, block=B, grid=(-1, 1))
TypeError f(m, n, block=B, shared=np.int32(4))
TypeError f(m, n, block=B, stream=0)
AssertionError f(m, n, block=B, stream=cuda.Stream(), time_kernel=True)
TypeError f(cuda.In([1]), n, block=B)
TypeError f(cuda.In(x), n, block=B)
ValueError f(cuda.In(a[::2]), n, block=B)
- f(cuda.In(a.reshape(4, 4).T), n, block=B)
BufferError f(cuda.Out(np.float32(1)), n, block=B)
AttributeError f.nothing
- f.prepare('Pi').prepared_call((1,), B, m, 1)
- f.prepare([np.intp, np.int32]).prepared_call((1,), B, x.gpudata, 1)
error f.prepare('Pi').prepared_call((1,), B, x, 1)
error f.prepare('Pi').prepared_call((1,), B, m, 1.0)
error f.prepare('Pi').prepared_call((1,), B, m, 2**40)
error f.prepare('Pi').prepared_call((1,), B, m)
TypeError cuda.mem_alloc(np.int64(4))
TypeError cuda.mem_alloc(4.0)
OverflowError cuda.mem_alloc(-4)
TypeError m + 4
LogicError [m.free(), m.free()]
TypeError cuda.memcpy_htod(x, a)
TypeError cuda.memcpy_htod(a, m)
TypeError cuda.memcpy_htod(m, [1])
TypeError cuda.memcpy_htod(np.intp(int(m)), a)
- cuda.memcpy_htod(int(m) + 4, np.float32(1))
ValueError cuda.memcpy_htod(m, a[::2])
- cuda.to_device(a[::2])
BufferError cuda.memcpy_dtoh(b'1234', m)
TypeError cuda.memcpy_dtod(m, x.gpudata, np.int64(4))
TypeError cuda.memset_d32(m, 0.0, 4)
OverflowError cuda.memset_d32(m, -1, 4)
OverflowError cuda.memset_d8(m, 256, 4)
TypeError cuda.pagelocked_empty(4)
TypeError cuda.pagelocked_empty((np.int64(4),), 'f4')
AttributeError cuda.pagelocked_empty(4, 'f4')[1:].base.get_device_pointer()
TypeError e.record(0)
TypeError e.time_till(0)
TypeError cuda.Device(0).get_attribute(1)
AttributeError cuda.Device(0).nothing
AttributeError cuda.synchronize
TypeError gpuarray.empty(4)
TypeError gpuarray.zeros((4.0,), 'f4')
ValueError gpuarray.zeros(4, 'f2')
error gpuarray.zeros(4, 'i4').fill(1.5)
error gpuarray.zeros(4, 'i4') / 2
AttributeError gpuarray.to_gpu([1.0])
OverflowError gpuarray.to_gpu(a[::-1])
AttributeError gpuarray.empty_like(a)
AttributeError gpuarray.sum(a)
AttributeError x.sum()
TypeError float(x[0])
TypeError x @ x
TypeError x % 2
IndexError x[16]
IndexError x[[1]]
RuntimeError x[::2] + 1
RuntimeError x[::2].reshape(2, 4)
ValueError x.reshape(3, 5)
NotImplementedError x.reshape(4, 4) + x[:4]
ValueError x.set(a.astype('f8'))
TypeError x.get(a.astype('f8'))
ValueError bool(x)
RuntimeError ElementwiseKernel('float *x', 'x[i] = 1')(x[::2])
AttributeError ElementwiseKernel('float *x', 'x[i] = 1')(a)
ValueError ElementwiseKernel('long long *x', 'x[i] = 1')(x)
ValueError ElementwiseKernel('float *x, size_t k', 'x[i] = k')(x, 1)
"""


def disagreements():
    """The cases that ended otherwise, each with its outcome."""
    f = SourceModule("__global__ void idle(float* x, int n) {}").get_function("idle")
    found = []
    for expected, case in (line.split(" ", 1) for line in CASES.strip().splitlines()):
        a = np.ones(16, np.float32)
        names = {"f": f, "a": a, "n": np.int32(1), "B": (1, 1, 1)}
        names |= {"m": cuda.to_device(a), "x": gpuarray.to_gpu(a), "e": cuda.Event()}
        names |= {"gpuarray": gpuarray, "ElementwiseKernel": ElementwiseKernel}
        try:
            eval(case, globals() | names)
            outcome = ["-"]
        except Exception as error:
            outcome = [kind.__name__ for kind in type(error).__mro__]
        if expected not in outcome:
            found.append(f"{case}: {outcome[0]}")
    return found
