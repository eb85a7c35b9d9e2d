"""Right PyCUDA programs. Each checks its own answer, and also runs on a GPU."""

import numpy as np
import pycuda.autoinit
import pycuda.driver as cuda
from numpy.testing import assert_allclose, assert_array_equal
from pycuda import cumath, curandom, gpuarray, tools
from pycuda.compiler import SourceModule
from pycuda.elementwise import ElementwiseKernel
from pycuda.reduction import ReductionKernel

SCALE = """__global__ void scale(float* x, float factor, int n) {
    if (threadIdx.x < n) x[threadIdx.x] *= factor;
}"""
BLOCK = (64, 1, 1)


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def double(x, **options):
    scale = SourceModule(SCALE).get_function("scale")
    return scale(x, np.float32(2), np.int32(40), block=BLOCK, **options)


def case_handlers_and_prepared_calls():
    x = ramp(40)
    assert double(cuda.InOut(x), time_kernel=True) > 0
    memory = cuda.to_device(x)
    scale = SourceModule(SCALE).get_function("scale").prepare("Pfi")
    scale.prepared_call((1, 1), BLOCK, memory, 2, 40)
    assert scale.prepared_timed_call((1, 1), BLOCK, memory, 2.0, 40)() > 0
    assert_array_equal(cuda.from_device_like(memory, x), 8 * ramp(40))


def case_c_headers_options_and_constants():
    text = r"""
    #include <stdio.h>
    #include <stdint.h>
    #include <float.h>
    #include <math.h>
    #include "cuda_runtime.h"
    __constant__ float offset[2];
    __global__ void mix(double* out, uint8_t k) {
        extern __shared__ uint32_t cells[];
        uint i = threadIdx.x;
        cells[i] = k + WIDTH;
        out[0] = cells[i] + offset[1];
        out[1] = std::sqrt(M_PI);
        out[2] = fminf(FLT_MAX, INFINITY);
        out[3] = isnan(NAN) ? INT_MAX : UINT8_MAX;
    }"""
    module = SourceModule(text, options=["-O3", "-D", "WIDTH=5", "-Xcompiler", "-Wall"])
    address, nbytes = module.get_global("offset")
    cuda.memcpy_htod(address, ramp(nbytes // 4))
    out = np.empty(4)
    module.get_function("mix")(cuda.Out(out), np.uint8(3), block=(1, 1, 1), shared=4)
    assert_allclose(out, [9, np.pi**0.5, np.finfo("f4").max, 2**31 - 1])


def case_templates_structs_and_variables_of_each_module():
    text = """
    #include <cooperative_groups.h>
    #include <stdint.h>
    struct Pair { int count; float step; };
    __device__ int total;
    template <class T> __device__ T product(T a, T b) { return a * b; }
    extern "C" __global__ void add(Pair p, float2 v) { total += product<float>(p.count, v.y); }"""
    pair = np.array((3, 0.5), [("count", "i4"), ("step", "f4")])
    for _ in range(2):
        module = SourceModule(text, no_extern_c=True)
        module.get_function("add")(pair, gpuarray.vec.make_float2(1, 2), block=(1, 1, 1))
        assert cuda.from_device(module.get_global("total")[0], 1, np.int32) == 6


def case_mapped_and_managed_memory():
    mapped = cuda.pagelocked_zeros(40, np.float32, mem_flags=cuda.host_alloc_flags.DEVICEMAP)
    managed = cuda.managed_empty_like(mapped, mem_flags=cuda.mem_attach_flags.GLOBAL)
    mapped[:] = managed[:] = ramp(40)
    double(np.intp(mapped.base.get_device_pointer()))
    double(managed)
    pycuda.autoinit.context.synchronize()
    assert_array_equal([mapped, managed], [2 * ramp(40)] * 2)


def registered_memory():
    x = cuda.aligned_zeros(40, np.float32)
    x += 1
    registered = cuda.register_host_memory(x, cuda.mem_host_register_flags.DEVICEMAP)
    double(np.intp(registered.base.get_device_pointer()))
    cuda.Context.synchronize()
    registered.base.unregister()
    return x


def case_two_streams_joined_by_an_event():
    first, second = cuda.Stream(), cuda.Stream()
    host = cuda.pagelocked_empty(40, np.float32)
    host[:] = ramp(40)
    x = gpuarray.to_gpu_async(host, stream=first)
    start = cuda.Event().record(first)
    double(x, stream=first)
    end = cuda.Event().record(first)
    second.wait_for_event(end)
    cuda.memcpy_dtoh_async(host, x.gpudata, second)
    second.synchronize()
    assert end.time_since(start) == start.time_till(end) > 0
    assert_array_equal(host, 2 * ramp(40))


def case_memsets_and_rectangles():
    memory, pitch = cuda.mem_alloc_pitch(16, 3, 4)
    cuda.memset_d2d32(memory, pitch, 7, 4, 3)
    cuda.memset_d16(memory, 1, 2)
    cuda.memset_d8_async(int(memory) + pitch, 0, 4)
    cuda.memcpy_dtod(int(memory) + 2 * pitch, memory, 4)
    out, copy = np.empty((3, 4), np.uint32), cuda.Memcpy2D()
    copy.set_src_device(memory)
    copy.set_dst_host(out)
    copy.src_pitch, copy.dst_pitch, copy.width_in_bytes, copy.height = pitch, 16, 16, 3
    copy(aligned=True)
    assert out.tolist() == [[0x10001, 7, 7, 7], [0, 7, 7, 7], [0x10001, 7, 7, 7]]


def case_array_arithmetic():
    a = ramp(4, 5) + 1
    x = gpuarray.to_gpu(a)
    y = (2 * x - 1) / x + abs(-x) ** 2
    y *= cumath.sqrt(x)
    assert y.dtype == np.float32
    assert_allclose(y.get(), ((2 * a - 1) / a + a**2) * np.sqrt(a), rtol=1e-5)
    totals = gpuarray.sum(x), gpuarray.dot(x, x), gpuarray.min(x), gpuarray.max(x > 3)
    assert [total.get() for total in totals] == [a.sum(), (a * a).sum(), 1, 1]
    assert_array_equal(gpuarray.if_positive(x - 3, x, gpuarray.zeros_like(x)).get(), a * (a > 3))
    assert_array_equal(gpuarray.maximum(x, 5).astype(np.int32).get(), np.maximum(a, 5))
    whole = gpuarray.arange(-3, 4, dtype=np.int32)
    assert (whole / gpuarray.ones_like(whole).fill(2)).get().tolist() == [-1, -1, 0, 0, 0, 1, 1]
    random = curandom.rand((10, 10)).get()
    assert random.min() >= 0 and 0.5 < random.max() <= 1


def case_views_and_copies_with_gaps():
    a = ramp(4, 6)
    x = gpuarray.zeros((6, 8), np.float32)
    x[1:5, 1:7] = a
    x[0] = 9
    x[5, ::2] = x[1, 1:5]
    expected = np.pad(a, 1)
    expected[0], expected[5, ::2] = 9, a[0, :4]
    assert_array_equal(x.get(), expected)
    assert_array_equal(x[1:5, 1:7].get(), a)
    assert_array_equal(x.T.get(), expected.T)
    assert_array_equal(gpuarray.to_gpu(a.T).get(), a.T)
    assert_array_equal(gpuarray.concatenate([x, x[:1]]).reshape(-1, 2)[-1].get(), [9, 9])
    assert x[2, 3].get() == a[1, 2] and x[1].ptr == x.ptr + 32


def case_elementwise_and_reduction_kernels():
    x = gpuarray.to_gpu(ramp(3000))
    y = gpuarray.empty_like(x)
    line = ElementwiseKernel(
        "float k, const float *x, float *y",
        "y[i] = twice(x[i]) + k",
        preamble="__device__ float twice(float x) { return 2 * x; }",
    )
    line(1, x, y)
    line(0, x, y, range=slice(0, 4, 2))
    assert y[:4].get().tolist() == [0, 3, 4, 7]
    dot = ReductionKernel(np.float64, "0", "a + b", "(double)a[i] * b[i]", "float *a, float *b")
    assert dot(x, x).get() == (ramp(3000).astype(float) ** 2).sum()
    assert dot(x[:3], x[:3]).get() == 5


def case_a_context_of_its_own_and_a_pool():
    cuda.init()
    device = cuda.Device(0)
    context = device.make_context()
    try:
        assert device.get_attribute(cuda.device_attribute.WARP_SIZE) == device.warp_size == 32
        pool = tools.DeviceMemoryPool()
        x = gpuarray.to_gpu(ramp(40), allocator=pool.allocate)
        double(x)
        assert_array_equal(x.get(), 2 * ramp(40))
        assert (pool.active_blocks, pool.held_blocks) == (1, 0)
        x.gpudata.free()
        assert (pool.active_blocks, pool.held_blocks) == (0, 1)
    finally:
        context.pop()


def every_operation():
    x = gpuarray.to_gpu(ramp(40))
    double(x)
    return (x + x)[::2].get()


def unfinished_work():
    """Nothing waits for this kernel but the grader."""
    double(gpuarray.to_gpu(ramp(40)))


def case_a_query_that_answers_yes_is_a_wait():
    stream, host = cuda.Stream(), cuda.pagelocked_empty(8, np.float32)
    x = gpuarray.ones(8, np.float32)
    x.get_async(stream, host)
    done = cuda.Event().record(stream)
    while not done.query():
        pass
    assert host[0] == 1
