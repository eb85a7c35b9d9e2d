// Vector addition in HIP: one element a thread.

#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>

// A HIP call does not stop the program when it fails, so look at what each one returns.
static void check(hipError_t error) {
    if (error != hipSuccess) {
        fprintf(stderr, "%s\n", hipGetErrorString(error));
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
    check(hipMalloc(&device_a, bytes));
    check(hipMalloc(&device_b, bytes));
    check(hipMalloc(&device_c, bytes));
    check(hipMemcpy(device_a, a, bytes, hipMemcpyHostToDevice));
    check(hipMemcpy(device_b, b, bytes, hipMemcpyHostToDevice));

    add<<<(n + THREADS - 1) / THREADS, THREADS>>>(device_a, device_b, device_c, n);
    check(hipGetLastError());  // a launch returns nothing

    check(hipMemcpy(c, device_c, bytes, hipMemcpyDeviceToHost));
    for (float *array : {device_a, device_b, device_c}) check(hipFree(array));
}
