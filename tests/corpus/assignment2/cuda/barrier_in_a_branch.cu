// expect: divergent-barrier hangs
#include <cstring>

#define T 16

__global__ void product(const float* A, const float* B, float* C, int M, int K, int N) {
  __shared__ float As[T][T];
  __shared__ float Bs[T][T];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * T + ty, col = blockIdx.x * T + tx;
  float sum = 0.0f;
  for (int t = 0; t < (K + T - 1) / T; ++t) {
    As[ty][tx] = (row < M && t * T + tx < K) ? A[row * K + t * T + tx] : 0.0f;
    Bs[ty][tx] = (col < N && t * T + ty < K) ? B[(t * T + ty) * N + col] : 0.0f;
    if (row < M && col < N) __syncthreads();  // blame
    for (int i = 0; i < T; ++i) sum += As[ty][i] * Bs[i][tx];
    __syncthreads();  // blame
  }
  if (row < M && col < N) C[row * N + col] = sum;
}

void matmul(const float* a, const float* b, float* c, int m, int k, int n) {
  float *ha, *hb, *hc, *da, *db, *dc;
  cudaSetDeviceFlags(cudaDeviceMapHost);
  cudaHostAlloc(&ha, m * k * sizeof(float), cudaHostAllocMapped);
  cudaHostAlloc(&hb, k * n * sizeof(float), cudaHostAllocMapped);
  cudaHostAlloc(&hc, m * n * sizeof(float), cudaHostAllocMapped);
  memcpy(ha, a, m * k * sizeof(float));
  memcpy(hb, b, k * n * sizeof(float));
  cudaHostGetDevicePointer(&da, ha, 0);
  cudaHostGetDevicePointer(&db, hb, 0);
  cudaHostGetDevicePointer(&dc, hc, 0);
  dim3 block(T, T);
  dim3 grid((n + T - 1) / T, (m + T - 1) / T);
  product<<<grid, block>>>(da, db, dc, m, k, n);
  cudaDeviceSynchronize();
  memcpy(c, hc, m * n * sizeof(float));
  cudaFreeHost(ha);
  cudaFreeHost(hb);
  cudaFreeHost(hc);
}
