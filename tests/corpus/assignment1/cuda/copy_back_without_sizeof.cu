// expect: unwritten-output score=0 says="counts bytes"
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>

__global__ void addKernel(const float *x, const float *y, float *sum, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        sum[i] = x[i] + y[i];
}

extern "C" void vector_add(const float *a, const float *b, float *c, int n)
{
    size_t size = n * sizeof(float);
    float *d_a, *d_b, *d_c;
    cudaMalloc((void **)&d_a, size);
    cudaMalloc((void **)&d_b, size);
    cudaMalloc((void **)&d_c, size);
    cudaMemcpy(d_a, a, size, cudaMemcpyHostToDevice);
    cudaMemcpy(d_b, b, size, cudaMemcpyHostToDevice);
    int threads = 256;
    int blocks = (n + threads - 1) / threads;
    addKernel<<<blocks, threads>>>(d_a, d_b, d_c, n);
    cudaMemcpy(c, d_c, n, cudaMemcpyDeviceToHost);  // blame
    cudaFree(d_a);
    cudaFree(d_b);
    cudaFree(d_c);
}
