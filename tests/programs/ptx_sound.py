"""Right CUDA C whose threads depend on each other. Each case checks its own answer."""

import cupy as cp
import numpy as np


def launch(source, blocks, threads, *arguments, **options):
    cp.RawKernel(source, "run", **options)((blocks,), (threads,), arguments)


def case_a_grid_barrier_from_cooperative_groups():
    source = """
    #include <cooperative_groups.h>
    extern "C" __global__ void run(int *a, int *b) {
        auto grid = cooperative_groups::this_grid();
        int i = grid.thread_rank();
        for (int turn = 0; turn < 5; turn++) {
            b[i] = a[(i + 33) % 256];
            grid.sync();
            a[i] = b[i];
            grid.sync();
        }
    }"""
    a = cp.arange(256, dtype=np.int32)
    launch(source, 4, 64, a, cp.empty_like(a), enable_cooperative_groups=True)
    assert (a.get() == np.roll(np.arange(256), -5 * 33)).all()


def case_a_reduction_over_a_tile_of_cooperative_groups():
    source = """
    #include <cooperative_groups.h>
    #include <cooperative_groups/reduce.h>
    namespace cg = cooperative_groups;
    extern "C" __global__ void run(float *sums) {
        auto tile = cg::tiled_partition<16>(cg::this_thread_block());
        float sum = cg::reduce(tile, (float)threadIdx.x, cg::plus<float>());
        if (tile.thread_rank() == 0) sums[threadIdx.x / 16] = sum;
    }"""
    sums = cp.empty(4, np.float32)
    launch(source, 1, 64, sums, enable_cooperative_groups=True)
    assert (sums.get() == np.arange(64).reshape(4, 16).sum(axis=1)).all()


def case_a_lock_around_a_plain_update():
    source = """
    extern "C" __global__ void run(int *lock, volatile int *total) {
        while (atomicCAS(lock, 0, 1) != 0) {}
        *total = *total + threadIdx.x;
        __threadfence();
        atomicExch(lock, 0);
    }"""
    total = cp.zeros(1, np.int32)
    launch(source, 3, 40, cp.zeros(1, np.int32), total)
    assert int(total[0]) == 3 * sum(range(40))


def case_a_plain_look_before_an_atomic():
    source = """
    extern "C" __global__ void run(const float *x, int *sum, int *largest) {
        float v = x[blockIdx.x * 64 + threadIdx.x];
        int old = *sum, assumed;
        do {
            assumed = old;
            old = atomicCAS(sum, assumed, __float_as_int(v + __int_as_float(assumed)));
        } while (assumed != old);
        if ((int)v > *largest) atomicMax(largest, (int)v);
    }"""
    total, largest = cp.zeros(1, np.int32), cp.zeros(1, np.int32)
    launch(source, 4, 64, cp.arange(256, dtype=np.float32), total, largest)
    assert (total.get().view(np.float32)[0], int(largest[0])) == (sum(range(256)), 255)


def case_each_block_waits_for_the_next():
    source = """
    extern "C" __global__ void run(volatile int *flags, int *sums) {
        __shared__ int own;
        int b = blockIdx.x;
        if (threadIdx.x == 0) own = b;
        __syncthreads();
        if (threadIdx.x == 33) {
            while (b < 5 && !flags[b + 1]) {}
            __threadfence();
            sums[b] = own + (b < 5 ? sums[b + 1] : 0);
            __threadfence();
            flags[b] = 1;
        }
    }"""
    sums = cp.empty(6, np.int32)
    launch(source, 6, 64, cp.zeros(6, np.int32), sums)
    assert sums.get().tolist() == [15, 15, 14, 12, 9, 5]


def case_a_last_warp_that_sums_through_volatile_memory():
    source = """
    extern "C" __global__ void run(int *total) {
        __shared__ volatile int part[64];
        int t = threadIdx.x;
        part[t] = t * t;
        __syncthreads();
        if (t < 32)
            for (int step = 32; step; step /= 2) part[t] += part[t + step];
        if (t == 0) *total = part[0];
    }"""
    total = cp.empty(1, np.int32)
    launch(source, 1, 64, total)
    assert int(total[0]) == sum(t * t for t in range(64))


def case_threads_write_the_bytes_of_one_word():
    source = """
    extern "C" __global__ void run(unsigned char *pixels) {
        __shared__ unsigned char tile[37];
        tile[threadIdx.x] = 255 - pixels[threadIdx.x];
        __syncthreads();
        pixels[threadIdx.x] = tile[36 - threadIdx.x];
    }"""
    pixels = cp.arange(37, dtype=np.uint8)
    launch(source, 1, 37, pixels)
    assert (pixels.get() == 255 - np.arange(37)[::-1]).all()


def case_a_structure_with_padding_is_copied():
    source = """
    struct __align__(8) Entry { char flag; int value; };
    extern "C" __global__ void run(int *out) {
        __shared__ Entry first[32], second[32];
        int t = threadIdx.x;
        first[t].flag = t % 2, first[t].value = t;
        __syncthreads();
        second[t] = first[31 - t];
        __syncthreads();
        out[t] = second[t ^ 1].flag ? second[t ^ 1].value : -1;
    }"""
    out = cp.empty(32, np.int32)
    launch(source, 1, 32, out)
    assert out.get().tolist() == [-1 if t % 2 == 0 else 31 - (t ^ 1) for t in range(32)]


def case_a_structure_argument_indexed_at_run_time():
    source = """
    struct Weights { float w[6]; };
    extern "C" __global__ void run(Weights weights, float *out) {
        out[threadIdx.x] = weights.w[5 - threadIdx.x];
    }"""
    weights = np.zeros(1, [("w", np.float32, 6)])
    weights["w"] = np.arange(6)
    out = cp.empty(6, np.float32)
    launch(source, 1, 6, weights[0], out)
    assert out.get().tolist() == [5, 4, 3, 2, 1, 0]


def case_a_kernel_allocates():
    source = """
    extern "C" __global__ void run(int *out) {
        int t = threadIdx.x, *cells = (int *)malloc(4 * (t + 1));
        for (int i = 0; i <= t; i++) cells[i] = i * i;
        out[t] = cells[out[t]];
        free(cells);
    }"""
    out = cp.arange(8, dtype=np.int32) // 2
    launch(source, 1, 8, out)
    assert (out.get() == (np.arange(8) // 2) ** 2).all()


def case_virtual_functions_and_function_pointers():
    source = """
    struct Shape { __device__ virtual int corners() const { return 0; } };
    struct Square : Shape { __device__ int corners() const override { return 4; } };
    __device__ __noinline__ int ask(const Shape *shape) { return shape->corners(); }
    __device__ int twice(int x) { return 2 * x; }
    __device__ int negated(int x) { return -x; }
    __device__ int (*choices[2])(int) = {twice, negated};
    extern "C" __global__ void run(int *out) {
        Shape round; Square square;
        int t = threadIdx.x;
        out[t] = choices[t % 2](ask(t < 2 ? &round : &square) + 1);
    }"""
    out = cp.empty(4, np.int32)
    launch(source, 1, 4, out)
    assert out.get().tolist() == [2, -1, 10, -5]
