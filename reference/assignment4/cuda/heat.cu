// The heat equation: one cell a thread, one launch a step, two buffers on the device.

#include <cstdio>
#include <cstdlib>
#include <utility>

// A CUDA call does not stop the program when it fails, so look at what each one returns.
static void check(cudaError_t error) {
    if (error != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        exit(1);
    }
}

__global__ void step(const float *old, float *next, int n, float rate) {
    // x runs along a row, so that a warp reads neighbouring cells.
    int j = blockIdx.x * blockDim.x + threadIdx.x;
    int i = blockIdx.y * blockDim.y + threadIdx.y;
    if (0 < i && i < n - 1 && 0 < j && j < n - 1) {
        int cell = i * n + j;
        float around = old[cell - n] + old[cell + n] + old[cell - 1] + old[cell + 1];
        next[cell] = old[cell] + rate * (around - 4 * old[cell]);
    }
}

extern "C" void solve_heat(const float *initial, float *field, int n,
                           float diffusivity, float dx, float dt, int steps) {
    float rate = diffusivity * dt / (dx * dx);
    size_t bytes = sizeof(float) * n * n;
    dim3 threads(32, 8);
    dim3 blocks((n + threads.x - 1) / threads.x, (n + threads.y - 1) / threads.y);

    // The kernel never writes the edges, so both buffers must start with them.
    float *old, *next;
    check(cudaMalloc(&old, bytes));
    check(cudaMalloc(&next, bytes));
    check(cudaMemcpy(old, initial, bytes, cudaMemcpyHostToDevice));
    check(cudaMemcpy(next, old, bytes, cudaMemcpyDeviceToDevice));

    for (int done = 0; done < steps; done++) {
        step<<<blocks, threads>>>(old, next, n, rate);
        std::swap(old, next);
    }
    check(cudaGetLastError());

    check(cudaMemcpy(field, old, bytes, cudaMemcpyDeviceToHost));
    check(cudaFree(old));
    check(cudaFree(next));
}
