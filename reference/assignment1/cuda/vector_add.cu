// Vector addition: one element a thread.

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

constexpr int THREADS = 256;

__global__ void add(const float *a, const float *b, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    // The grid is rounded up, so the last block may have threads to spare.
    if (i < n) c[i] = a[i] + b[i];
}

extern "C" void vector_add(const float *a, const float *b, float *c, int n) {
    size_t bytes = n * sizeof(float);
    float *device_a, *device_b, *device_c;
    check(cudaMalloc(&device_a, bytes));
    check(cudaMalloc(&device_b, bytes));
    check(cudaMalloc(&device_c, bytes));
    check(cudaMemcpy(device_a, a, bytes, cudaMemcpyHostToDevice));
    check(cudaMemcpy(device_b, b, bytes, cudaMemcpyHostToDevice));

    add<<<(n + THREADS - 1) / THREADS, THREADS>>>(device_a, device_b, device_c, n);
    check(cudaGetLastError());  // a launch returns nothing

    check(cudaMemcpy(c, device_c, bytes, cudaMemcpyDeviceToHost));
    for (float *array : {device_a, device_b, device_c}) check(cudaFree(array));
}
