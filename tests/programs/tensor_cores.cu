// Products on tensor cores. Each case returns 1 if all went as it should.
// A case whose name begins with "unsafe" or "ends" is not for a real GPU.

#include <mma.h>

using namespace nvcuda;
using Left = wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major>;
using Right = wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major>;
using Sums = wmma::fragment<wmma::accumulator, 16, 16, 16, float>;

constexpr int N = 32;

static int value(int row, int column) { return (3 * row + column) % 7 - 2; }

static int square(int row, int column, int depth) {
    int sum = 0;
    for (int k = 0; k < depth; k++) sum += value(row, k) * value(k, column);
    return sum;
}

// How many cells of the corner of that size are `times` the product over `depth`.
static int right_cells(void (*kernel)(const half *, float *), int threads, int size, int depth, int times = 1) {
    half *a;
    float *c;
    cudaMallocManaged(&a, N * N * sizeof(half));
    cudaMallocManaged(&c, N * N * sizeof(float));
    for (int i = 0; i < N * N; i++) a[i] = value(i / N, i % N), c[i] = 0;
    kernel<<<1, threads>>>(a, c);
    cudaDeviceSynchronize();
    int right = 0;
    for (int i = 0; i < size * size; i++)
        right += c[i / size * N + i % size] == times * square(i / size, i % size, depth);
    return right;
}

__global__ void through_shared_memory(const half *a, float *c) {
    __shared__ __align__(32) half tile[N * N];
    for (int i = threadIdx.x; i < N * N; i += blockDim.x) tile[i] = a[i];
    __syncthreads();
    int row = threadIdx.x / 64 * 16, column = threadIdx.x / 32 % 2 * 16;
    Left left;
    Right right;
    Sums sums;
    wmma::fill_fragment(sums, 0);
    for (int k = 0; k < N; k += 16) {
        wmma::load_matrix_sync(left, tile + row * N + k, N);
        wmma::load_matrix_sync(right, tile + k * N + column, N);
        wmma::mma_sync(sums, left, right, sums);
    }
    for (int i = 0; i < sums.num_elements; i++) sums.x[i] *= 2;
    wmma::store_matrix_sync(c + row * N + column, sums, N, wmma::mem_row_major);
}

int case_four_warps_share_a_tile() { return right_cells(through_shared_memory, 128, N, N, 2) == N * N; }

__device__ void multiply(const half *a, const half *b, float *c, int stride) {
    Left left;
    Right right;
    Sums sums;
    wmma::fill_fragment(sums, 0);
    wmma::load_matrix_sync(left, a, stride);
    wmma::load_matrix_sync(right, b, N);
    wmma::mma_sync(sums, left, right, sums);
    wmma::store_matrix_sync(c, sums, N, wmma::mem_row_major);
}

// The unset rows reach only rows of the product that nothing reads.
__global__ void ten_rows(const half *a, float *c) {
    __shared__ __align__(32) half tile[16 * 16];
    __shared__ __align__(32) float product[16 * N];
    for (int i = threadIdx.x; i < 10 * 16; i += 32) tile[i] = a[i / 16 * N + i % 16];
    __syncwarp();
    multiply(tile, a, product, 16);
    __syncwarp();
    for (int i = threadIdx.x; i < 10 * 16; i += 32) c[i / 16 * N + i % 16] = product[i / 16 * N + i % 16];
}

int case_rows_that_are_never_used_may_be_unset() { return right_cells(ten_rows, 32, 10, 16) == 100; }

__global__ void by_assembly(const half *a, float *c) {
    __shared__ __align__(32) half tile[16 * N];
    for (int i = threadIdx.x; i < 16 * N; i += 32) tile[i] = a[i];
    __syncwarp();
    unsigned row = __cvta_generic_to_shared(tile + threadIdx.x % 16 * N + threadIdx.x / 16 * 8), x[4], y[2];
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3]) : "r"(row));
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];" : "=r"(y[0]), "=r"(y[1]) : "r"(row));
    float *top = c + threadIdx.x / 4 * N + threadIdx.x % 4 * 2, *bottom = top + 8 * N;
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9},"
                 "{0f00000000, 0f00000000, 0f00000000, 0f00000000};"
                 : "=f"(top[0]), "=f"(top[1]), "=f"(bottom[0]), "=f"(bottom[1])
                 : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1]));
}

int case_ldmatrix_feeds_mma() { return right_cells(by_assembly, 32, 8, 16) == 64; }

__global__ void past_the_last_row(const half *a, float *c) {
    Sums sums;
    wmma::fill_fragment(sums, 1);
    wmma::store_matrix_sync(c + 24 * N, sums, N, wmma::mem_row_major);  // expect: out-of-bounds
}

int case_unsafe_tile_past_the_end() { return !right_cells(past_the_last_row, 32, 0, 0); }

__global__ void odd_stride(const half *a, float *c) {
    Sums sums;
    wmma::load_matrix_sync(sums, c, 18, wmma::mem_row_major);  // expect: out-of-bounds
    wmma::store_matrix_sync(c + 16 * N, sums, N, wmma::mem_row_major);
}

int case_unsafe_stride() { return !right_cells(odd_stride, 32, 0, 0); }

__global__ void never_filled(const half *a, float *c) {
    Left left;
    Right right;
    Sums sums;
    wmma::load_matrix_sync(left, a, N);
    wmma::load_matrix_sync(right, a, N);
    wmma::mma_sync(sums, left, right, sums);  // expect: uninitialised-read
    wmma::store_matrix_sync(c, sums, N, wmma::mem_row_major);
}

int case_unsafe_sums_with_no_start() { return right_cells(never_filled, 32, 16, 16) < 256; }

__global__ void ten_columns(const half *a, float *c) {
    __shared__ __align__(32) half tile[16 * 16];
    for (int i = threadIdx.x; i < 16 * 16; i += 32)
        if (i % 16 < 10) tile[i] = a[i / 16 * N + i % 16];
    __syncwarp();
    Left left;
    Right right;
    Sums sums;
    wmma::fill_fragment(sums, 0);
    wmma::load_matrix_sync(left, tile, 16);  // expect: uninitialised-read
    wmma::load_matrix_sync(right, a, N);
    wmma::mma_sync(sums, left, right, sums);
    wmma::store_matrix_sync(c, sums, N, wmma::mem_row_major);
}

int case_unsafe_padding_with_no_zeros() { return right_cells(ten_columns, 32, 16, 10) < 256; }

__global__ void no_barrier(const half *a, float *c) {
    __shared__ __align__(32) float tile[256];
    tile[threadIdx.x] = threadIdx.x;
    if (threadIdx.x < 224) return;
    Sums sums;
    wmma::load_matrix_sync(sums, tile, 16, wmma::mem_row_major);  // expect: race
    wmma::store_matrix_sync(c, sums, N, wmma::mem_row_major);
}

int case_unsafe_load_with_no_barrier() { return !right_cells(no_barrier, 256, 0, 0); }

__global__ void one_tile_for_two_warps(const half *a, float *c) {
    Sums sums;
    wmma::fill_fragment(sums, 1 + threadIdx.x / 32);
    wmma::store_matrix_sync(c, sums, N, wmma::mem_row_major);  // expect: race
}

int case_unsafe_store_by_two_warps() { return !right_cells(one_tile_for_two_warps, 64, 0, 0); }

__global__ void half_a_warp(const half *a, float *c) {
    Sums sums;
    wmma::fill_fragment(sums, 1);
    if (threadIdx.x < 16) wmma::store_matrix_sync(c, sums, N, wmma::mem_row_major);  // expect: divergent-warp
}

int case_ends_with_half_a_warp() { return right_cells(half_a_warp, 32, 0, 0); }

__global__ void a_tile_for_each_thread(const half *a, float *c) {
    Sums sums;
    wmma::fill_fragment(sums, 1);
    wmma::store_matrix_sync(c + threadIdx.x / 16 * 16, sums, N, wmma::mem_row_major);  // expect: divergent-warp
}

int case_ends_with_two_pointers_in_a_warp() { return right_cells(a_tile_for_each_thread, 32, 0, 0); }
