"""OpenCL programs with one fault each. A comment marks the line to blame. Never run on a GPU."""

from pathlib import Path

import numpy as np
import pyopencl as cl
import pyopencl.array
from opencl_common import (
    READ,
    WRITE,
    context,
    doubler,
    download,
    empty,
    flags,
    out_of_order_queue,
    queue,
    ramp,
    timed_queue,
    upload,
)
from pyopencl.elementwise import ElementwiseKernel

twice = doubler()
scale = cl.Program(context, "__kernel void k(__global float *x, float by) { *x *= by; }").build().k


def run(source, items, group, *arguments):
    (kernel,) = cl.Program(context, source).build().all_kernels()
    kernel(queue, items, group, *arguments)


def case_no_guard():
    source = """__kernel void unguarded(__global float *x) {
        x[get_global_id(0)] = 2;  // # expect: out-of-bounds
    }"""
    x, neighbour = upload(ramp(100)), upload(ramp(100))
    run(source, (128,), (32,), x)
    assert (download(x) == 2).all() and (download(neighbour) == ramp(100)).all()


def case_a_vector_load_past_the_end():
    source = """__kernel void quads(__global const float *x, __global float *y) {
        float4 v = vload4(get_global_id(0), x);  // # expect: out-of-bounds
        y[get_global_id(0)] = v.x + v.w;
    }"""
    run(source, (3,), None, upload(ramp(10)), empty(12))


def case_in_a_helper_of_a_formatted_string():
    step = 3
    source = f"""
    float fetch(__global float *x, int i) {{
        return x[i + {step}];  // # expect: out-of-bounds
    }}
    __kernel void helped(__global float *x) {{ x[0] = fetch(x, 1); }}"""
    run(source, (1,), None, upload(ramp(4)))


def case_a_local_argument_that_is_too_small():
    source = """__kernel void staged(__local float *first, __local float *second) {
        second[get_local_id(0)] = 1;
        first[get_local_id(0)] = 1;  // # expect: out-of-bounds
    }"""
    run(source, (32,), (32,), cl.LocalMemory(32), cl.LocalMemory(128))


def case_in_an_elementwise_kernel():
    operation = "later[i] = earlier[i + 1] - earlier[i]"  # expect: out-of-bounds
    x = cl.array.to_device(queue, ramp(8))
    ElementwiseKernel(context, "float *earlier, float *later", operation)(x, x.copy())


def case_no_barrier():
    source = """__kernel void reverse(__global float *x) {
        __local float tile[32];
        int t = get_local_id(0);
        tile[t] = x[t];  // # expect: race
        x[t] = tile[31 - t];
    }"""
    run(source, (32,), (32,), upload(ramp(32)))


def case_a_sum_into_one_cell():
    source = """__kernel void total(__global float *x, __global float *sum) {
        *sum += x[get_global_id(0)];  // # expect: race
    }"""
    run(source, (64,), (1,), upload(ramp(64)), upload(ramp(1)))


def case_a_barrier_in_each_branch():
    source = """__kernel void split(__global float *x) {
        if (get_local_id(0) < 4)
            barrier(CLK_LOCAL_MEM_FENCE);  // # expect: divergent-barrier
        else
            barrier(CLK_LOCAL_MEM_FENCE);
        x[get_local_id(0)] = 1;
    }"""
    run(source, (8,), (8,), empty(32))


def case_adding_to_a_new_buffer():
    source = """__kernel void add_one(__global float *fresh) {
        fresh[get_global_id(0)] += 1;  // # expect: uninitialised-read
    }"""
    x = empty(16)
    run(source, (4,), None, x)
    return download(x)


def case_a_sum_that_never_starts():
    source = """__kernel void row_sum(__global float *x, int n) {
        float sum;
        for (int j = 0; j < n; j++)
            sum += x[j];  // # expect: uninitialised-read
        x[0] = sum;
    }"""
    x = upload(ramp(4))
    run(source, (1,), None, x, np.int32(4))
    return download(x)


def case_a_private_array_that_never_starts():
    source = """__kernel void sums(__global float *x, int n) {
        float partial[2];
        for (int j = 0; j < n; j++)
            partial[j % 2] += x[j];  // # expect: uninitialised-read
        x[0] = partial[0];
    }"""
    x = upload(ramp(4))
    run(source, (1,), None, x, np.int32(4))
    return download(x)


def case_a_tile_that_is_half_filled():
    source = """__kernel void halved(__global float *x, __local float *tile) {
        int t = get_local_id(0);
        if (t < 4) tile[t] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        x[t] = tile[t];  // # expect: uninitialised-read
    }"""
    x = empty(32)
    run(source, (8,), (8,), x, cl.LocalMemory(32))
    return download(x)


def case_a_download_that_is_not_waited_for():
    x, values = upload(ramp(8)), np.zeros(8, np.float32)
    event = cl.enqueue_copy(queue, values, x, is_blocking=False)  # expect: missing-sync
    answer = values.copy()
    event.wait()
    return answer


def case_changing_an_array_that_is_being_uploaded():
    x, values = empty(32), ramp(8)
    event = cl.enqueue_copy(queue, x, values, is_blocking=False)  # expect: missing-sync
    values[:] = 0
    event.wait()


def case_two_queues_with_no_event_between():
    x = upload(ramp(8))
    twice(queue, (8,), None, x)
    twice(cl.CommandQueue(context), (8,), None, x)  # expect: missing-sync


def case_a_time_that_is_not_waited_for():
    event = twice(timed_queue(), (8,), None, upload(ramp(8)))
    return event.profile.end  # expect: missing-sync


def case_a_queue_with_no_profiling():
    event = twice(queue, (8,), None, upload(ramp(8)))
    event.wait()
    return event.profile.end  # expect: no-events


def case_a_host_array_that_is_never_mapped():
    values = ramp(8)
    x = cl.Buffer(context, flags.USE_HOST_PTR, hostbuf=values)
    twice(queue, (8,), None, x).wait()  # expect: missing-sync
    return values


def case_a_launch_before_unmapping():
    x = empty(32, flags.ALLOC_HOST_PTR)
    mapped, _ = cl.enqueue_map_buffer(queue, x, WRITE, 0, 8, np.float32)
    mapped[:] = 1
    twice(queue, (8,), None, x)  # expect: missing-sync


def case_a_map_that_is_not_waited_for():
    x, where = upload(ramp(8)), (READ, 0, 8, np.float32)
    mapped, _ = cl.enqueue_map_buffer(queue, x, *where, is_blocking=False)  # expect: missing-sync
    return mapped.copy()


def case_a_global_size_that_does_not_divide():
    twice(queue, (100,), (32,), empty(400))  # expect: invalid-launch


def case_too_large_a_group():
    twice(queue, (64, 64), (64, 64), empty(400))  # expect: invalid-launch


def case_a_float_as_a_size():
    twice(queue, (64 / 2,), None, empty(400))  # expect: invalid-launch


def case_too_much_local_memory():
    kernel = cl.Program(context, "__kernel void k(__local int *s) { *s = 1; }").build().k
    kernel(queue, (1,), None, cl.LocalMemory(64 << 10))  # expect: invalid-launch


def case_doubles_behind_a_float_pointer():
    twice(queue, (8,), None, upload(ramp(8, np.float64)))  # expect: argument-mismatch


def case_floats_read_back_as_doubles():
    x = upload(ramp(8))
    twice(queue, (8,), None, x)
    cl.enqueue_copy(queue, np.empty(4), x)  # expect: argument-mismatch


def case_a_scalar_of_the_wrong_width():
    scale(queue, (1,), None, upload(ramp(1)), np.float64(2))  # expect: argument-mismatch


def case_an_integer_for_a_float():
    scale(queue, (1,), None, upload(ramp(1)), np.int32(2))  # expect: argument-mismatch


def case_a_python_float():
    scale(queue, (1,), None, upload(ramp(1)), 2.0)  # expect: argument-mismatch


def case_a_host_array_for_a_pointer():
    twice(queue, (8,), None, ramp(8))  # expect: argument-mismatch


def case_no_local_size():
    twice(queue, (8,), upload(ramp(8)))  # expect: argument-mismatch


def case_a_typo():
    source = """__kernel void typo(__global float *x) {
        int i = get_global_id(0);
        x[i] = sqrtf(x[i]);  // # expect: compile-error
    }"""
    cl.Program(context, source).build()


def case_a_copy_past_the_end():
    cl.enqueue_copy(queue, np.empty(9, np.float32), upload(ramp(8)))  # expect: exception


def case_a_misspelt_option():
    cl.enqueue_copy(queue, ramp(8), empty(32), blocking=True)  # expect: exception


def case_the_context_for_the_queue():
    cl.enqueue_copy(context, ramp(8), empty(32))  # expect: exception


def case_a_released_buffer():
    x = empty(32)
    x.release()
    twice(queue, (8,), None, x)  # expect: exception


def case_an_image():
    layout = cl.ImageFormat(cl.channel_order.R, cl.channel_type.FLOAT)
    cl.create_image(context, flags.READ_WRITE, layout, shape=(4, 4))  # expect: unsupported


def case_shared_virtual_memory():
    cl.csvm_empty(context, 4, np.float32)  # expect: unsupported


def case_a_user_event():
    cl.UserEvent(context)  # expect: unsupported


def case_a_built_in_that_we_lack():
    source = "__kernel void k(__global float *x) { *x = work_group_reduce_add(*x); }"
    cl.Program(context, source).build().k(queue, (1,), None, empty(4))  # expect: unsupported


def from_a_file(name, is_beside_the_script):
    folder = Path(__file__).parent if is_beside_the_script else Path()
    program = cl.Program(context, (folder / "opencl_kernels.cl").read_text())
    getattr(program.build(["-I", str(folder)]), name)(queue, (4,), None, upload(ramp(4)))


def case_unset_private_variable():
    source = """__kernel void total(__global float *x) {
        float sum;
        for (int i = 0; i < 8; i++) sum += x[i];  // # expect: uninitialised-read
        x[0] = sum;
    }"""
    run(source, (1,), None, x := upload(ramp(8)))
    assert download(x)[0] != 36


def case_unset_private_array():
    source = """__kernel void pick(__global float *x) {
        float own[4];
        own[0] = x[0];
        x[0] = own[0] + own[3];  // # expect: uninitialised-read
    }"""
    run(source, (1,), None, x := upload(ramp(8)))
    assert download(x)[0] != 1


def case_a_barrier_under_a_guard():
    source = """__kernel void guarded(__global float *x) {
        if (get_local_id(0) < 5) {
            float value = x[4 - get_local_id(0)];
            barrier(CLK_GLOBAL_MEM_FENCE);  // # expect: divergent-barrier
            x[get_local_id(0)] = value;
        }
    }"""
    run(source, (8,), (8,), upload(ramp(8)))


def case_a_global_fence_for_local_memory():
    source = """__kernel void flip(__global float *x) {
        __local float tile[8];
        tile[get_local_id(0)] = x[get_local_id(0)];
        barrier(CLK_GLOBAL_MEM_FENCE);
        x[get_local_id(0)] = tile[7 - get_local_id(0)];  // # expect: race
    }"""
    run(source, (8,), (8,), upload(ramp(8)))


def case_a_local_fence_for_global_memory():
    source = """__kernel void flip(__global float *x, __global float *y) {
        x[get_local_id(0)] = get_local_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        y[get_local_id(0)] = x[7 - get_local_id(0)];  // # expect: race
    }"""
    run(source, (8,), (8,), empty(32), empty(32))


def case_an_out_of_order_queue_with_no_dependency():
    loose, x = out_of_order_queue(), upload(ramp(8))
    twice(loose, (8,), None, x)
    cl.enqueue_copy(loose, ramp(8), x)  # expect: missing-sync


def case_one_look_at_the_status_is_no_wait():
    host = np.zeros(8, np.float32)
    copy = cl.enqueue_copy(queue, host, upload(ramp(8)), is_blocking=False)
    if copy.command_execution_status == 0 or host[0] == 1:  # expect: missing-sync
        raise AssertionError
    queue.finish()


def case_too_much_constant_memory():
    source = """__constant float table[20000] = {1, 2};
    __kernel void look_up(__global float *x) { *x = table[(int)*x]; }"""
    cl.Program(context, source).build()  # expect: compile-error
