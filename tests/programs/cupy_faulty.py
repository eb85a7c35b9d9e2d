"""CuPy programs with one fault each. A comment marks the line to blame. Never run them on a GPU."""

import cupy as cp
import cupyx
import numpy as np
from cupyx import jit

SCALE = """extern "C" __global__ void scale(float* x, float factor, int n) {
    if (threadIdx.x < n) x[threadIdx.x] *= factor;
}"""


def ones(*shape):
    return cp.ones(shape, cp.float32)


def scale(*arguments):
    return (1,), (32,), arguments


def case_no_guard():
    text = r"""
    extern "C" __global__ void fill(float* x) {
        x[threadIdx.x] = 2;  // # expect: out-of-bounds
    }"""
    cp.RawKernel(text, "fill")((1,), (128,), (ones(100),))


def case_no_guard_on_pinned_memory():
    text = """extern "C" __global__ void fill(float* x) {
        x[threadIdx.x] = 3;  // # expect: out-of-bounds
    }"""
    x = np.frombuffer(cp.cuda.alloc_pinned_memory(400), np.float32, 100)
    cp.RawKernel(text, "fill")((1,), (128,), (x.ctypes.data,))


def case_no_barrier_in_a_formatted_string():
    size = 32
    text = f"""
    extern "C" __global__ void flip(float* x) {{
        __shared__ float tile[{size}];
        tile[threadIdx.x] = x[threadIdx.x];  // # expect: race
        x[threadIdx.x] = tile[{size} - 1 - threadIdx.x];
    }}"""
    cp.RawKernel(text, "flip")((1,), (size,), (ones(size),))


def case_divergent_barrier():
    text = """extern "C" __global__ void split(float* x) {
        if (threadIdx.x < 16) {
            x[threadIdx.x] = 4;
            __syncthreads();  // # expect: divergent-barrier
            x[threadIdx.x + 32] += 1;
        } else {
            __syncthreads();
        }
    }"""
    cp.RawModule(code=text).get_function("split")((1,), (32,), (ones(64),))


def case_sum_into_new_memory():
    text = """extern "C" __global__ void add(float* x) {
        x[threadIdx.x] += 1;  // # expect: uninitialised-read
    }"""
    x = cp.empty(32, cp.float32)
    cp.RawKernel(text, "add")((1,), (32,), (x,))
    return (x * 2).get()


def case_array_sum_into_new_memory():
    total = cp.empty(8)
    total += cp.ones(8)  # expect: uninitialised-read
    return cp.roll(cp.sqrt(total), 1).sum().get()


def case_unset_border_in_a_stencil():
    u = cp.empty((5, 5))
    u[1:-1, 1:-1] = 1
    moved = cp.roll(u, 1, axis=0)
    return (moved[1:-1, 1:-1] * 2).get()  # expect: uninitialised-read


def case_unset_cell_in_a_product():
    a = cp.empty((3, 3))
    a[:2] = 1
    return (a @ cp.ones(3)).get()  # expect: uninitialised-read


def case_branch_on_an_unset_cell():
    is_positive = cp.empty(3)[0] > 0  # expect: uninitialised-read
    if is_positive:
        print("positive")


def case_unset_indices():
    return ones(4)[cp.empty(2, int)].get()  # expect: uninitialised-read


def case_elementwise_reads_past_the_end():
    shift = cp.ElementwiseKernel(
        "raw T x",
        "T y",
        "y = x[i + 1] - x[i]",  # expect: out-of-bounds
    )
    shift(ones(8), size=8)


def case_elementwise_in_place_stencil():
    smooth = cp.ElementwiseKernel(
        "",
        "raw T u",
        "if (i > 0) u[i] = u[i - 1] + i",  # expect: race
    )
    smooth(ones(64), size=64)


def case_jit_without_a_guard():
    @jit.rawkernel()
    def fill(x):
        i = jit.grid(1)
        x[i] = 2  # expect: out-of-bounds

    fill[1, 32](ones(30))


def case_jit_with_an_unknown_name():
    @jit.rawkernel()
    def fill(x):
        x[0] = 1
        x[1] = unknown  # noqa: F821  # expect: compile-error

    fill[1, 1](ones(2))


def case_misspelt_variable():
    text = """extern "C" __global__ void fill(float* x) {
        int index = threadIdx.x;
        x[indx] = 1;  // # expect: compile-error
    }"""
    cp.RawKernel(text, "fill")((1,), (1,), (ones(1),))


def case_mistake_in_a_reduction():
    total = cp.ReductionKernel(
        "T x",
        "T y",
        "x * x",
        "a + c",  # expect: compile-error
        "y = a",
        "0",
    )
    total(ones(4))


def case_no_extern_c():
    cp.RawKernel("__global__ void idle() {}", "idle")((1,), (1,), ())  # expect: compile-error


def case_block_too_large():
    cp.RawKernel(SCALE, "scale")((1,), (64, 64), (ones(1), 0.0, 1))  # expect: invalid-launch


def case_grid_without_a_comma():
    cp.RawKernel(SCALE, "scale")((4), (32), (ones(1), 0.0, 1))  # expect: invalid-launch


def case_float_as_a_size():
    cp.RawKernel(SCALE, "scale")((8 / 4,), (32,), (ones(1), 0.0, 1))  # expect: invalid-launch


def case_float64_data_for_a_float_pointer():
    cp.RawKernel(SCALE, "scale")(*scale(cp.ones(8), np.float32(2), 8))  # expect: argument-mismatch


def case_python_float_for_a_float():
    cp.RawKernel(SCALE, "scale")(*scale(ones(8), 0.1, 8))  # expect: argument-mismatch


def case_python_int_for_a_float():
    cp.RawKernel(SCALE, "scale")(*scale(ones(8), 2, 8))  # expect: argument-mismatch


def case_column_for_a_pointer():
    column = ones(8, 3)[:, 0]
    cp.RawKernel(SCALE, "scale")(*scale(column, np.float32(2), 8))  # expect: argument-mismatch


def case_numpy_array_for_a_pointer():
    x = np.ones(8, np.float32)
    cp.RawKernel(SCALE, "scale")(*scale(x, np.float32(2), 8))  # expect: argument-mismatch


def case_address_of_ordinary_host_memory():
    x = np.ones(8, np.float32)
    cp.RawKernel(SCALE, "scale")(*scale(x.ctypes.data, 0.0, 8))  # expect: argument-mismatch


def case_argument_left_out():
    cp.RawKernel(SCALE, "scale")(*scale(ones(8), np.float32(2)))  # expect: argument-mismatch


def case_numpy_array_in_an_expression():
    return ones(3) + np.ones(3)  # expect: exception


def case_mapped_answer_without_a_wait():
    x = cupyx.empty_pinned(8, np.float32)
    x[:] = 1
    cp.RawKernel(SCALE, "scale")(*scale(x.ctypes.data, np.float32(2), 8))  # expect: missing-sync
    return x.copy()


def case_download_without_a_wait():
    out = cupyx.empty_pinned(8, np.float32)
    ones(8).get(out=out, blocking=False)  # expect: missing-sync
    return out.copy()


def case_time_without_a_wait():
    start, end = cp.cuda.Event(), cp.cuda.Event()
    start.record()
    ones(8)
    end.record()
    return cp.cuda.get_elapsed_time(start, end)  # expect: missing-sync


def case_two_streams_without_an_event():
    with cp.cuda.Stream():
        x = ones(8)
    with cp.cuda.Stream():
        return (x + 1).sum()  # expect: missing-sync


def case_non_blocking_stream_and_the_default_one():
    with cp.cuda.Stream(non_blocking=True):
        x = ones(8)
    return x.get()  # expect: missing-sync


def case_array_larger_than_its_memory():
    cp.ndarray(100, cp.float64, ones(100).data)  # expect: out-of-bounds


def case_far_too_much_memory():
    cp.zeros((100_000, 100_000))  # expect: out-of-memory


def case_far_too_large_a_broadcast():
    x = cp.ones(100_000)
    return x[:, None] - x  # expect: out-of-memory


def case_a_function_that_we_lack():
    cp.histogramdd(ones(4, 2))  # expect: unsupported


def case_a_lack_that_the_program_swallows():
    try:  # noqa: SIM105
        ones(4).toDlpack()  # expect: unsupported
    except Exception:
        pass


def case_a_module_that_we_lack():
    from cupyx.scipy import sparse

    sparse.eye(3)  # expect: unsupported


def case_an_overload_from_cupys_headers():
    largest = cp.ElementwiseKernel("T x", "raw T y", "atomicMax(&y[0], x)")
    largest(ones(4), ones(1))  # expect: unsupported


def case_a_header_that_we_lack():
    cp.RawKernel("#include <cupy/complex.cuh>", "none").compile()  # expect: unsupported


def add_one_at_a_time(n):
    x = ones(n)
    for i in range(n):
        x[i] = x[i] + 1


def trip_the_look_alike():
    x = ones(2)
    x._allocation = None
    try:  # noqa: SIM105
        x + x
    except AttributeError:
        pass


def case_unset_local():
    text = """extern "C" __global__ void total(float* x) {
        float sum;
        for (int i = 0; i < 8; i++) sum += x[i];  // # expect: uninitialised-read
        x[0] = sum;
    }"""
    cp.RawKernel(text, "total")((1,), (1,), (x := ones(8),))
    assert x.get()[0] != 8


def case_shuffle_outside_the_mask():
    text = """extern "C" __global__ void swap(float* x) {
        x[threadIdx.x] = __shfl_xor_sync(0xff, x[threadIdx.x], 1);  // # expect: invalid-mask
    }"""
    cp.RawKernel(text, "swap")((1,), (32,), (ones(32),))


def case_too_much_constant_memory():
    text = """__constant__ float table[20000];
    extern "C" __global__ void look_up(float* x) { *x = table[(int)*x]; }"""
    cp.RawKernel(text, "look_up")((1,), (1,), (ones(1),))  # expect: compile-error


def case_one_query_is_no_wait():
    stream, host = cp.cuda.Stream(), cupyx.empty_pinned(8, np.float32)
    ones(8).get(stream, out=host, blocking=False)
    if stream.record().done or host[0] == 1:  # expect: missing-sync
        raise AssertionError
    stream.synchronize()


def case_the_host_uses_an_unwritten_tail():
    x = cp.empty(8, cp.float32)
    x[:4] = 1
    host = x.get()
    assert abs(host[7] - 1) > 1e-3  # expect: uninitialised-read


def case_a_second_gpu():
    cp.cuda.Device(1).use()  # expect: unsupported
