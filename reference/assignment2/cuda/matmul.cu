// A tiled matrix product that works straight on host memory.

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

// A CUDA call does not stop the program when it fails, so look at what each one returns.
static void check(cudaError_t error) {
    if (error != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        exit(1);
    }
}

constexpr int TILE = 16;

// Each block computes one tile of c, from one tile of a and one of b at a time.
__global__ void multiply(const float *a, const float *b, float *c, int m, int k, int n) {
    __shared__ float tile_a[TILE][TILE], tile_b[TILE][TILE];
    // x runs along a row, so that neighbouring threads read neighbouring cells.
    int x = threadIdx.x, y = threadIdx.y;
    int column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;

    float total = 0;
    for (int start = 0; start < k; start += TILE) {
        // Threads outside c stay, because the others need the cells that they load.
        tile_a[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
        tile_b[y][x] = start + y < k && column < n ? b[(start + y) * n + column] : 0;
        __syncthreads();  // the tiles are full
        for (int i = 0; i < TILE; i++) total += tile_a[y][i] * tile_b[i][x];
        __syncthreads();  // everyone has finished with them
    }

    if (row < m && column < n) c[row * n + column] = total;
}

// Host memory that kernels can reach, with the pointer that they must use for it.
struct Mapped {
    float *host, *device;
};

static Mapped allocate_mapped(size_t bytes) {
    Mapped memory;
    check(cudaHostAlloc(&memory.host, bytes, cudaHostAllocMapped));
    check(cudaHostGetDevicePointer(&memory.device, memory.host, 0));
    return memory;
}

extern "C" void matmul(const float *a, const float *b, float *c, int m, int k, int n) {
    size_t a_bytes = sizeof(float) * m * k, b_bytes = sizeof(float) * k * n;
    size_t c_bytes = sizeof(float) * m * n;
    Mapped mapped_a = allocate_mapped(a_bytes);
    Mapped mapped_b = allocate_mapped(b_bytes);
    Mapped mapped_c = allocate_mapped(c_bytes);
    memcpy(mapped_a.host, a, a_bytes);
    memcpy(mapped_b.host, b, b_bytes);

    dim3 blocks((n + TILE - 1) / TILE, (m + TILE - 1) / TILE), threads(TILE, TILE);
    multiply<<<blocks, threads>>>(mapped_a.device, mapped_b.device, mapped_c.device, m, k, n);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());  // there is no copy back to do the waiting

    memcpy(c, mapped_c.host, c_bytes);
    for (Mapped memory : {mapped_a, mapped_b, mapped_c}) check(cudaFreeHost(memory.host));
}
