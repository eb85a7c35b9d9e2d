// expect: right
#include <algorithm>

template <typename Number>
__global__ void accumulate(size_t n, const Number *x, Number *y) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
    y[i] += x[i];
}

void vector_add(float *a, float *b, float *c, size_t n) {
  float *x, *y;
  cudaMallocManaged(&x, n * sizeof(float));
  cudaMallocManaged(&y, n * sizeof(float));
  std::copy(a, a + n, x);
  std::copy(b, b + n, y);
  int processors;
  cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0);
  accumulate<<<4 * processors, 128>>>(n, x, y);
  cudaDeviceSynchronize();
  std::copy(y, y + n, c);
  cudaFree(x);
  cudaFree(y);
}
