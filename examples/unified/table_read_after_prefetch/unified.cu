#include "unified.h"

constexpr int THREADS = 256;

// One block for each row.
__global__ void centre_rows(const Row *rows) {
    __shared__ float sums[THREADS];
    Row row = rows[blockIdx.x];

    float sum = 0;
    for (int i = threadIdx.x; i < row.length; i += THREADS) sum += row.cells[i];
    sums[threadIdx.x] = sum;
    __syncthreads();
    for (int half = THREADS / 2; half > 0; half /= 2) {
        if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
        __syncthreads();
    }

    float mean = sums[0] / row.length;
    for (int i = threadIdx.x; i < row.length; i += THREADS) row.cells[i] -= mean;
}

static void prefetch_cells(const Row *rows, int count, cudaMemLocation to) {
    for (int r = 0; r < count; r++) {
        Row row = rows[r];  // expect: page-faults
        cudaMemPrefetchAsync(row.cells, row.length * sizeof(float), to, 0);
    }
}

void centre(Row *rows, int count) {
    cudaMemLocation device = {cudaMemLocationTypeDevice, 0};
    cudaMemLocation host = {cudaMemLocationTypeHost, 0};

    cudaMemPrefetchAsync(rows, count * sizeof(Row), device, 0);
    prefetch_cells(rows, count, device);

    centre_rows<<<count, THREADS>>>(rows);

    prefetch_cells(rows, count, host);
    cudaDeviceSynchronize();
}
