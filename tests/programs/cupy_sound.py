"""Right CuPy programs that look suspicious. Each checks its own answer, and also runs on a GPU."""

import ctypes

import cupy as cp
import cupyx
import numpy as np
from cupyx import jit
from numba import cuda

DOUBLE = """extern "C" __global__ void twice(float* __restrict__ x, const int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] *= 2;
}"""


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def twice(x, n, **options):
    cp.RawKernel(DOUBLE, "twice")((n // 32 + 1,), (32,), (x, n), **options)


def launch(parameters, body, threads, *arguments):
    text = f'extern "C" __global__ void f({parameters}) {{ int i = threadIdx.x; {body} }}'
    cp.RawKernel(text, "f")((1,), (threads,), arguments)


def on_device(host):
    memory = cp.cuda.UnownedMemory(host.ctypes.data, host.nbytes, host)
    return cp.ndarray(host.shape, host.dtype, cp.cuda.MemoryPointer(memory, 0))


def case_python_int_for_int_and_size_t():
    x = cp.zeros(3)
    launch("double* x, int a, size_t b, unsigned c", "x[i] = a + (double)b + c;", 3, x, -1, 5, 2)
    assert x.tolist() == [6, 6, 6]


def case_other_views_of_float32_data():
    x = cp.asarray(ramp(8))
    parameters = "float4* x, const void* y, const char* z, const unsigned* bits"
    y, z = cp.ones(2, cp.float32), cp.zeros(2, cp.float32)
    launch(parameters, "x[i].w = ((float*)y)[i] + z[i] + bits[i];", 2, x, y, z, z)
    assert x.tolist() == [0, 1, 2, 1, 4, 5, 6, 1]


def case_columns_with_their_stride():
    x = cp.asarray(ramp(8, 3))
    launch("float* x, int stride", "x[i * stride] = -1;", 8, x[:, 0], x.strides[0] // 4)
    launch("float* x, float* y", "x[3 * i] += y[3 * i];", 8, x[:, 1], x[:, 2])
    assert x[7].tolist() == [-1, 45, 23]


def case_slice_update_that_reads_its_own_array():
    u = cp.asarray(ramp(6) ** 2)
    u[1:-1] += u[2:] + u[:-2] - 2 * u[1:-1]
    assert u.tolist() == [0, 3, 6, 11, 18, 25]


def case_unset_cells_that_are_never_used():
    u = cp.empty((4, 4))
    u[1:-1, 1:-1] = 1
    doubled = cp.where(cp.pad(cp.ones((2, 2), bool), 1), 2 * u, 0)
    assert float(u[1:-1, 1:-1].sum()) == 4
    return doubled.get(), u[:, 1:-1].sum(axis=1)[1:-1].get(), cp.roll(u, 1, 0)[2:, 1:-1].get()


def case_border_set_after_the_arithmetic():
    new = cp.empty((4, 4)) * 0.5
    new[1:-1, 1:-1] = 3
    new[[0, -1], :] = 0
    new[:, cp.array([True, False, False, True])] = 0
    assert float(new.sum()) == 12
    return new.get()


def case_pinned_address_in_a_kernel():
    x = cupyx.empty_pinned(40, np.float32)
    x[:] = ramp(40)
    twice(x.ctypes.data + 16, 36)
    cp.cuda.Stream.null.synchronize()
    assert (x == ramp(40) * (1 + (ramp(40) >= 4))).all()


def case_array_over_mapped_memory():
    pointer = cp.cuda.runtime.hostAlloc(160, cp.cuda.runtime.hostAllocMapped)
    host = np.ctypeslib.as_array((ctypes.c_float * 40).from_address(pointer))
    x = on_device(host)
    x.set(ramp(40))
    twice(x, 40)
    x += 1
    assert (x.get() == 2 * ramp(40) + 1).all() and host[1] == 3
    cp.cuda.runtime.freeHost(pointer)


def case_registered_memory():
    x = ramp(1000)
    cp.cuda.runtime.hostRegister(x.ctypes.data, x.nbytes, 2)
    twice(on_device(x), 1000)
    cp.cuda.runtime.deviceSynchronize()
    cp.cuda.runtime.hostUnregister(x.ctypes.data)
    assert (x == 2 * ramp(1000)).all()


def case_pinned_array_outlives_its_pointer():
    x = np.frombuffer(cp.cuda.alloc_pinned_memory(160), np.float32, 40).reshape(5, 8)[1:]
    x[:] = 1
    twice(x.ctypes.data, 32)
    cp.cuda.Device().synchronize()
    assert (x == 2).all()


def case_source_changed_after_an_upload():
    host = ramp(100)
    with cp.cuda.Stream(non_blocking=True):
        x = cp.asarray(host)
        host[:] = 0
        assert (x.get() == ramp(100)).all()


def case_streams_ordered_by_an_event():
    first, second = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream(non_blocking=True)
    with first:
        x = cp.asarray(ramp(64))
    twice(x, 64, stream=first)
    second.wait_event(first.record())
    assert (x.get(stream=second) == 2 * ramp(64)).all()


def case_halves_in_two_blocking_streams():
    x = cp.asarray(ramp(64))
    streams = [cp.cuda.Stream(), cp.cuda.Stream()]
    for stream, half in zip(streams, cp.split(x, 2), strict=True):
        with stream:
            half *= 2
    assert (x.get() == 2 * ramp(64)).all()


@cuda.jit
def add_one(x):
    i = cuda.grid(1)
    if i < x.size:
        x[i] += 1


def case_cupy_arrays_in_a_numba_kernel():
    x = cp.asarray(ramp(8, 2))
    add_one[1, 32](x[:, 1])
    with cp.cuda.Stream():
        y = x * 2
        add_one[1, 32](y.ravel())
    assert cuda.as_cuda_array(y).copy_to_host()[7].tolist() == [29, 33]


def case_numba_arrays_in_cupy():
    x = cuda.to_device(ramp(8))
    shared = cp.asarray(x)
    shared *= 2
    twice(shared, 8)
    assert x.copy_to_host()[7] == 28 and float(cp.add(x, shared)[7]) == 56


def case_numba_mapped_memory_in_a_raw_kernel():
    x = cuda.mapped_array(8, np.float32)
    x[:] = 1
    twice(cp.asarray(x), 8)
    cuda.synchronize()
    assert (np.array(x) == 2).all()


def case_reduction_with_a_struct():
    spread = cp.ReductionKernel(
        "T x",
        "T y",
        "Range(x, x)",
        "Range(min(a.low, b.low), max(a.high, b.high))",
        "y = a.high - a.low",
        None,
        reduce_type="Range",
        preamble="""struct Range {
            float low, high;
            __device__ Range(float low = 1e9, float high = -1e9) : low(low), high(high) {}
        };""",
    )
    assert spread(cp.asarray(ramp(3, 700)), axis=1).tolist() == [699] * 3


def case_jit_with_shared_memory():
    @jit.rawkernel()
    def total(x, out, size):
        lane = jit.threadIdx.x
        tile = jit.shared_memory(cp.float32, 32)
        own = cp.float32(0)
        for i in range(lane, size, jit.blockDim.x):
            own += x[i]
        tile[lane] = own
        jit.syncthreads()
        jit.atomic_add(out, 0, tile[31 - lane])

    out = cp.zeros(1, cp.float32)
    total[1, 32](cp.asarray(ramp(100)), out, cp.uint32(100))
    assert out.tolist() == [4950]


def case_temporaries_are_freed_at_once():
    pool = cp.get_default_memory_pool()
    before = pool.used_bytes()
    x = cp.zeros(1 << 17)
    for _ in range(3):
        x = cp.where(x[::-1] >= 0, x + 1, 0)[x < 9].reshape(2, -1).T.ravel()
    assert pool.used_bytes() - before == x.nbytes


def every_operation():
    x = cp.asarray(ramp(100))
    start = cp.cuda.Event()
    start.record()
    twice(x, 100)
    y = x + x
    return y.get()


def first_launch(text):
    """A second object of the same text is not compiled again."""
    for _ in range(2):
        cp.RawKernel(text, "idle")((1,), (1,), ())


def moved_and_computed():
    host = cp.asarray(ramp(4) + 1)
    mixed = cp.concatenate([cp.roll(host, 1).astype(float), host * 2])
    return mixed[cp.arange(8)[::-1]].get()


def case_a_query_that_answers_yes_is_a_wait():
    stream, host = cp.cuda.Stream(), cupyx.empty_pinned(8, np.float32)
    cp.ones(8, cp.float32).get(stream, out=host, blocking=False)
    done = stream.record()
    while not done.done:
        pass
    assert host[0] == 1
