# expect: right
import contextlib

import numpy as np
import pycuda.autoprimaryctx  # noqa: F401
from pycuda import driver, gpuarray
from pycuda.compiler import SourceModule

gemm = SourceModule(
    """
#define AT(matrix, width, r, c) matrix[(r) * (width) + (c)]
extern "C" __global__ void gemm(const float *lhs, const float *rhs, float *out, int3 size) {
    const int r = blockDim.y * blockIdx.y + threadIdx.y;
    const int c = blockDim.x * blockIdx.x + threadIdx.x;
    float acc = 0.f;
    if (r < size.x && c < size.z)
        for (int p = 0; p != size.y; ++p)
            acc = fmaf(AT(lhs, size.y, r, p), AT(rhs, size.z, p, c), acc);
    AT(out, gridDim.x * blockDim.x, r, c) = acc;
}
""",
    no_extern_c=True,
).get_function("gemm")


def timed_matmul(a, b):
    queue, report = driver.Stream(), {}

    @contextlib.contextmanager
    def phase(key):
        opened, closed = driver.Event(), driver.Event()
        opened.record(queue)
        yield
        closed.record(queue)
        queue.synchronize()
        report[key + "_ms"] = opened.time_till(closed)

    rows, columns = len(a), b.shape[1]
    across, down = -(-columns // 32), -(-rows // 8)
    padded = gpuarray.empty((down * 8, across * 32), np.float32)
    with phase("h2d"):
        lhs, rhs = (gpuarray.to_gpu_async(x, stream=queue) for x in (a, b))
    with phase("kernel"):
        size = gpuarray.vec.make_int3(rows, len(b), columns)
        gemm(lhs, rhs, padded, size, block=(32, 8, 1), grid=(across, down), stream=queue)
    with phase("d2h"):
        answer = padded[:rows, :columns].get_async(queue)
    return answer, report
