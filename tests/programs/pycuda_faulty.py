"""PyCUDA programs with one fault each. A comment marks the line to blame. Not for a GPU."""

import contextlib

import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
from pycuda import gpuarray
from pycuda.compiler import SourceModule
from pycuda.elementwise import ElementwiseKernel

TWO, EIGHT = np.float32(2), np.int32(8)
SCALE = """__global__ void scale(float* x, float factor, int n) {
    if (threadIdx.x < n) x[threadIdx.x] *= factor;
}"""


def scale():
    return SourceModule(SCALE).get_function("scale")


def ones():
    return gpuarray.ones(8, np.float32)


def case_no_guard():
    text = """__global__ void fill(float* x) {
        x[threadIdx.x] = 2;  // # expect: out-of-bounds
    }"""
    SourceModule(text).get_function("fill")(ones(), block=(32, 1, 1))


def case_elementwise_past_the_end():
    shift = ElementwiseKernel("float *y, float *x", "y[i] = x[i + 1]")  # expect: out-of-bounds
    shift(ones(), ones())


def case_misspelt_variable():
    SourceModule("""#include <stdio.h>
    __global__ void broken(float* x) {
        x[indx] = 2;  // # expect: compile-error
    }""")


def case_a_template_inside_extern_c():
    SourceModule("""
    template <class T> __device__ T same(T x) { return x; }  // # expect: compile-error
    """)


def case_misspelt_kernel():
    SourceModule(SCALE).get_function("Scale")  # expect: compile-error


def case_python_int():
    scale()(ones(), TWO, 8, block=(8, 1, 1))  # expect: argument-mismatch


def case_a_double_for_a_float():
    scale()(ones(), np.float64(2), EIGHT, block=(8, 1, 1))  # expect: argument-mismatch


def case_a_wide_integer_shifts_the_next():
    idle = SourceModule("__global__ void idle(int m, int n) {}").get_function("idle")
    idle(np.int64(1), EIGHT, block=(1, 1, 1))  # expect: argument-mismatch


def case_doubles_uploaded_for_floats():
    memory = cuda.to_device(np.ones(8))
    scale()(memory, TWO, EIGHT, block=(8, 1, 1))  # expect: argument-mismatch


def case_a_bare_numpy_array():
    scale()(np.ones(8, "f4"), TWO, EIGHT, block=(8, 1, 1))  # expect: argument-mismatch


def case_a_missing_argument():
    scale()(ones(), TWO, block=(8, 1, 1))  # expect: argument-mismatch


def case_too_large_a_block():
    scale()(ones(), TWO, EIGHT, block=(64, 32, 1))  # expect: invalid-launch


def case_room_for_cells_not_bytes():
    cuda.memcpy_htod(cuda.mem_alloc(8), np.ones(8, "f4"))  # expect: out-of-bounds


def case_a_copy_from_freed_memory():
    x = ones()
    x.gpudata.free()
    x.get()  # expect: out-of-bounds


def case_arithmetic_on_unset_cells():
    return (gpuarray.empty(8, np.float32) + 1).get()  # expect: uninitialised-read


def case_no_wait_for_an_asynchronous_copy():
    host = cuda.pagelocked_zeros(8, np.float32)
    ones().get_async(cuda.Stream(), host)  # expect: missing-sync
    return host.copy()


def case_a_copy_with_gaps_in_another_stream():
    x = ones()
    scale()(x, TWO, EIGHT, block=(8, 1, 1), stream=cuda.Stream())
    x[::2].get_async(cuda.Stream())  # expect: missing-sync


def case_a_time_before_its_event():
    start = cuda.Event().record()
    start.time_till(cuda.Event().record())  # expect: missing-sync


def case_a_function_that_we_lack():
    cuda.matrix_to_array(np.ones((2, 2)), "C")  # expect: unsupported


def case_a_lack_that_the_program_swallows():
    with contextlib.suppress(Exception):
        cuda.Context.enable_peer_access(None)  # expect: unsupported


def case_a_module_that_we_lack():
    from pycuda.scan import InclusiveScanKernel

    InclusiveScanKernel(np.int32, "a+b")  # expect: unsupported


def case_a_header_that_we_lack():
    SourceModule("#include <pycuda-complex.hpp>", no_extern_c=True)  # expect: unsupported


def case_host_code_that_only_nvcc_takes():
    SourceModule("__host__ int one() { return 1; }")  # expect: unsupported


def case_unset_local():
    text = """__global__ void total(float* x) {
        float sum;
        for (int i = 0; i < 8; i++) sum += x[i];  // # expect: uninitialised-read
        x[0] = sum;
    }"""
    SourceModule(text).get_function("total")(x := ones(), block=(1, 1, 1))
    assert x.get()[0] != 8


def case_vote_outside_the_mask():
    text = """__global__ void vote(float* x) {
        x[threadIdx.x] = __any_sync(0xf, x[threadIdx.x] > 0);  // # expect: invalid-mask
    }"""
    SourceModule(text).get_function("vote")(ones(), block=(8, 1, 1))


def case_one_query_is_no_wait():
    stream, host = cuda.Stream(), cuda.pagelocked_empty(8, np.float32)
    (x := ones()).get_async(stream, host)
    cuda.Event().record(stream).query()
    assert host[0] != 1  # expect: missing-sync
    stream.synchronize()
    return x.size


def case_a_second_gpu():
    cuda.Device(1)  # expect: unsupported
