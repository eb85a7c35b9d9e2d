// Asynchronous copies in a kernel. Each case returns 1 if all went as it should.
// A case whose name begins with "unsafe" or "ends" is not for a real GPU.

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda_pipeline.h>

#pragma nv_diag_suppress static_var_with_dynamic_init

namespace cg = cooperative_groups;

constexpr int N = 64, TILES = 6;

// Whether each thread's answer is the sum, over so many tiles, of the cell opposite its own.
static int sums_opposites(void (*kernel)(const int *, int *), int tiles) {
    int *in, *out, right = 0;
    cudaMallocManaged(&in, N * TILES * sizeof(int));
    cudaMallocManaged(&out, N * sizeof(int));
    for (int i = 0; i < N * TILES; i++) in[i] = i + 1;
    kernel<<<1, N>>>(in, out);
    cudaDeviceSynchronize();
    for (int i = 0; i < N; i++) right += out[i] == tiles * (N - i) + N * tiles * (tiles - 1) / 2;
    return right == N;
}

__global__ void two_buffers(const int *in, int *out) {
    __shared__ int tiles[2][N];
    int t = threadIdx.x, sum = 0;
    for (int next = 0; next <= TILES; next++) {
        if (next < TILES) __pipeline_memcpy_async(&tiles[next % 2][t], in + next * N + t, 4);
        __pipeline_commit();
        __pipeline_wait_prior(1);
        __syncthreads();
        if (next) sum += tiles[(next - 1) % 2][N - 1 - t];
        __syncthreads();
    }
    out[t] = sum;
}

int case_two_buffers() { return sums_opposites(two_buffers, TILES); }

__global__ void two_stages(const int *in, int *out) {
    __shared__ __align__(16) int tiles[2][N];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    auto block = cg::this_thread_block();
    auto pipeline = cuda::make_pipeline(block, &state);
    int sum = 0;
    for (int used = 0, next = 0; used < TILES; used++) {
        for (; next < TILES && next < used + 2; next++) {
            pipeline.producer_acquire();
            cuda::memcpy_async(block, tiles[next % 2], in + next * N, sizeof tiles[0], pipeline);
            pipeline.producer_commit();
        }
        pipeline.consumer_wait();
        sum += tiles[used % 2][N - 1 - threadIdx.x];
        pipeline.consumer_release();
    }
    out[threadIdx.x] = sum;
}

int case_a_pipeline_of_the_block() { return sums_opposites(two_stages, TILES); }

__global__ void with_a_barrier(const int *in, int *out) {
    __shared__ __align__(16) int tile[N];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    auto block = cg::this_thread_block();
    if (threadIdx.x == 0) init(&barrier, N);
    block.sync();
    int sum = 0;
    for (int next = 0; next < TILES; next++) {
        cuda::memcpy_async(block, tile, in + next * N, cuda::aligned_size_t<16>(sizeof tile), barrier);
        barrier.arrive_and_wait();
        sum += tile[N - 1 - threadIdx.x];
        barrier.arrive_and_wait();
    }
    out[threadIdx.x] = sum;
}

int case_a_copy_that_a_barrier_waits_for() { return sums_opposites(with_a_barrier, TILES); }

__global__ void by_the_group(const int *in, int *out) {
    __shared__ int tile[N];
    auto block = cg::this_thread_block();
    cg::memcpy_async(block, tile, in, sizeof tile);
    cg::wait(block);
    out[threadIdx.x] = tile[N - 1 - threadIdx.x];
}

int case_a_copy_by_a_group() { return sums_opposites(by_the_group, 1); }

__global__ void no_wait(const int *in, int *out) {
    __shared__ int tile[N];
    __pipeline_memcpy_async(tile + threadIdx.x, in + threadIdx.x, 4);
    __pipeline_commit();
    __syncthreads();
    out[threadIdx.x] = tile[N - 1 - threadIdx.x];  // expect: missing-sync
}

int case_unsafe_barrier_with_no_wait() { return !sums_opposites(no_wait, 1); }

__global__ void no_commit(const int *in, int *out) {
    __shared__ int tile[N];
    __pipeline_memcpy_async(tile + threadIdx.x, in + N - 1 - threadIdx.x, 4);
    __pipeline_wait_prior(0);
    out[threadIdx.x] = tile[threadIdx.x];  // expect: missing-sync
}

int case_unsafe_wait_with_no_commit() { return !sums_opposites(no_commit, 1); }

__global__ void no_barrier(const int *in, int *out) {
    __shared__ int tile[N];
    __pipeline_memcpy_async(tile + threadIdx.x, in + threadIdx.x, 4);
    __pipeline_commit();
    __syncthreads();
    __pipeline_wait_prior(0);
    out[threadIdx.x] = tile[threadIdx.x / 2];  // expect: race
}

int case_unsafe_wait_with_no_barrier() { return !sums_opposites(no_barrier, 1); }

__global__ void only_arrives(const int *in, int *out) {
    __shared__ int tile[N];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    if (threadIdx.x == 0) init(&barrier, N);
    __syncthreads();
    cuda::memcpy_async(tile + threadIdx.x, in + N - 1 - threadIdx.x, sizeof(int), barrier);
    auto token = barrier.arrive();
    out[threadIdx.x] = tile[threadIdx.x];  // expect: missing-sync
    barrier.wait(std::move(token));
}

int case_unsafe_use_between_arrival_and_wait() { return !sums_opposites(only_arrives, 1); }

__global__ void one_tile_too_far(const int *in, int *out) {
    __shared__ int tile[N];
    __pipeline_memcpy_async(tile + threadIdx.x, in + TILES * N + threadIdx.x, 4);  // expect: out-of-bounds
    __pipeline_commit();
    __pipeline_wait_prior(0);
    out[threadIdx.x] = tile[threadIdx.x];
}

int case_unsafe_copy_from_past_the_end() { return !sums_opposites(one_tile_too_far, 1); }
