"""CUDA C with one mistake each, or with something that the virtual GPU lacks."""

import cupy as cp
import numpy as np


def case_a_vector_that_is_not_aligned():
    source = """
    extern "C" __global__ void run(float *x) {
        *(float4 *)(x + 1) = make_float4(1, 2, 3, 4);  // # expect: out-of-bounds
    }"""
    cp.RawKernel(source, "run")((1,), (1,), (cp.zeros(8, np.float32),))


def case_bytes_blurred_in_place():
    source = """
    extern "C" __global__ void run(unsigned char *x) {
        int i = threadIdx.x + 1;
        x[i] = (x[i - 1] + x[i + 1]) / 2;  // # expect: race
    }"""
    cp.RawKernel(source, "run")((1,), (30,), (cp.arange(32, dtype=np.uint8) ** 2,))


def case_an_unrolled_tile_with_no_second_barrier():
    source = """
    extern "C" __global__ void run(const float *x, float *out) {
        __shared__ float tile[9];
        float total = 0;
        for (int turn = 0; turn < x[4]; turn++) {
            tile[threadIdx.x] = x[9 * turn + threadIdx.x];
            __syncthreads();
            for (int k = 0; k < 9; k++) total += tile[k];  // # expect: race
        }
        out[threadIdx.x] = total;
    }"""
    cp.RawKernel(source, "run")((1,), (9,), (cp.arange(36.0, dtype="f"), cp.empty(9, "f")))


def case_a_maximum_is_read_with_no_barrier():
    source = """
    extern "C" __global__ void run(int *largest, int *out) {
        atomicMax(largest, threadIdx.x);
        out[threadIdx.x] = *largest > 9;  // # expect: race
    }"""
    cp.RawKernel(source, "run")((1,), (32,), (cp.full(1, -1, "i"), cp.empty(32, "i")))


def case_a_race_after_a_grid_barrier():
    from numba import cuda

    @cuda.jit
    def kernel(x):
        i = cuda.grid(1)
        x[i] = i
        cuda.cg.this_grid().sync()
        x[i] = x[7 - i] + 1  # expect: race

    kernel[8, 1](np.zeros(8))


def case_a_flag_that_nobody_raises():
    source = """
    extern "C" __global__ void run(volatile int *flag) {
        while (!*flag) {}  // # expect: timeout
    }"""
    cp.RawKernel(source, "run")((3,), (1,), (cp.zeros(1, np.int32),))


def case_a_failed_assertion():
    source = """
    extern "C" __global__ void run(int n) {
        assert(threadIdx.x < n);  // # expect: crash
    }"""
    cp.RawKernel(source, "run")((1,), (8,), (np.int32(5),))


def case_memory_used_after_it_is_freed():
    source = """
    extern "C" __global__ void run(int *out) {
        int *volatile cells = (int *)malloc(8);
        free(cells);
        *out = cells[1];  // # expect: out-of-bounds
    }"""
    cp.RawKernel(source, "run")((1,), (1,), (cp.zeros(1, np.int32),))


def case_recursion_past_the_limit():
    source = """
    __device__ __noinline__ int depth(int n) { return n ? depth(n - 1) * depth(n / 99) + n : 1; }
    extern "C" __global__ void run(int *x) { *x = depth(*x); }"""
    cp.RawKernel(source, "run")((1,), (1,), (cp.full(1, 70, np.int32),))  # expect: unsupported


def case_a_barrier_for_a_cluster():
    source = 'extern "C" __global__ void run() { asm volatile("barrier.cluster.arrive;"); }'
    cp.RawKernel(source, "run")((1,), (64,), ())  # expect: unsupported


def case_a_call_that_goes_round_numba():
    from cuda.core import Device

    Device().set_current()  # expect: unsupported


def case_more_threads_than_the_launch_bounds():
    source = 'extern "C" __global__ void __launch_bounds__(64) run() {}'
    cp.RawKernel(source, "run")((1,), (65,), ())  # expect: invalid-launch
