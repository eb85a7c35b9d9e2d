// A tiled matrix product, with its three phases timed by events.

#include <cstdio>
#include <cstdlib>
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

extern "C" void timed_matmul(const float *a, const float *b, float *c, float *ms,
                             int m, int k, int n) {
    size_t a_bytes = sizeof(float) * m * k, b_bytes = sizeof(float) * k * n;
    size_t c_bytes = sizeof(float) * m * n;
    float *device_a, *device_b, *device_c;
    check(cudaMalloc(&device_a, a_bytes));
    check(cudaMalloc(&device_b, b_bytes));
    check(cudaMalloc(&device_c, c_bytes));
    cudaEvent_t start, uploaded, warm, multiplied, downloaded;
    for (cudaEvent_t *event : {&start, &uploaded, &warm, &multiplied, &downloaded})
        check(cudaEventCreate(event));
    dim3 blocks((n + TILE - 1) / TILE, (m + TILE - 1) / TILE), threads(TILE, TILE);

    check(cudaEventRecord(start));
    check(cudaMemcpy(device_a, a, a_bytes, cudaMemcpyHostToDevice));
    check(cudaMemcpy(device_b, b, b_bytes, cudaMemcpyHostToDevice));
    check(cudaEventRecord(uploaded));

    // The first launch loads the kernel, so it stays outside every interval.
    multiply<<<blocks, threads>>>(device_a, device_b, device_c, m, k, n);
    check(cudaGetLastError());

    check(cudaEventRecord(warm));
    multiply<<<blocks, threads>>>(device_a, device_b, device_c, m, k, n);
    check(cudaEventRecord(multiplied));

    check(cudaMemcpy(c, device_c, c_bytes, cudaMemcpyDeviceToHost));
    check(cudaEventRecord(downloaded));

    check(cudaEventSynchronize(downloaded));  // an event has no time until it has happened
    check(cudaEventElapsedTime(&ms[0], start, uploaded));
    check(cudaEventElapsedTime(&ms[1], warm, multiplied));
    check(cudaEventElapsedTime(&ms[2], multiplied, downloaded));

    for (cudaEvent_t event : {start, uploaded, warm, multiplied, downloaded})
        check(cudaEventDestroy(event));
    for (float *array : {device_a, device_b, device_c}) check(cudaFree(array));
}
