// The N-body potential: one body a thread, with the others staged in shared tiles.

#include <cstdio>
#include <cstdlib>

// A CUDA call does not stop the program when it fails, so look at what each one returns.
static void check(cudaError_t error) {
    if (error != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        exit(1);
    }
}

constexpr int TILE = 128;

__global__ void sum_pairs(const double *position, double *potential, int n) {
    __shared__ double tile[TILE][3];
    int slot = threadIdx.x;
    int i = blockIdx.x * TILE + slot;

    // Spare threads stay to help with the tiles. They follow the last body, and store nothing.
    int own = min(i, n - 1);
    double x = position[3 * own], y = position[3 * own + 1], z = position[3 * own + 2];

    double total = 0;
    for (int start = 0; start < n; start += TILE) {
        if (start + slot < n)
            for (int axis = 0; axis < 3; axis++)
                tile[slot][axis] = position[3 * (start + slot) + axis];
        __syncthreads();  // the tile is full
        for (int j = 0; j < min(TILE, n - start); j++) {
            if (start + j != own) {
                double dx = tile[j][0] - x, dy = tile[j][1] - y, dz = tile[j][2] - z;
                total += rsqrt(dx * dx + dy * dy + dz * dz);
            }
        }
        __syncthreads();  // everyone has finished with it
    }

    if (i < n) potential[i] = -total / n;
}

extern "C" void calculate_potential(const double *position, double *potential, int n) {
    size_t bytes = n * sizeof(double);
    double *device_position, *device_potential;
    check(cudaMalloc(&device_position, 3 * bytes));
    check(cudaMalloc(&device_potential, bytes));
    check(cudaMemcpy(device_position, position, 3 * bytes, cudaMemcpyHostToDevice));

    sum_pairs<<<(n + TILE - 1) / TILE, TILE>>>(device_position, device_potential, n);
    check(cudaGetLastError());

    check(cudaMemcpy(potential, device_potential, bytes, cudaMemcpyDeviceToHost));
    check(cudaFree(device_position));
    check(cudaFree(device_potential));
}
