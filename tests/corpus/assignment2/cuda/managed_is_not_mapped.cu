// expect: not-zero-copy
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
    __syncthreads();
    for (int i = 0; i < T; ++i) sum += As[ty][i] * Bs[i][tx];
    __syncthreads();
  }
  if (row < M && col < N) C[row * N + col] = sum;
}

void matmul(const float* a, const float* b, float* c, int m, int k, int n) {
  float *A, *B, *C;
  cudaMallocManaged(&A, m * k * sizeof(float));  // blame
  cudaMallocManaged(&B, k * n * sizeof(float));  // blame
  cudaMallocManaged(&C, m * n * sizeof(float));  // blame
  memcpy(A, a, m * k * sizeof(float));
  memcpy(B, b, k * n * sizeof(float));
  product<<<dim3((n + T - 1) / T, (m + T - 1) / T), dim3(T, T)>>>(A, B, C, m, k, n);
  cudaDeviceSynchronize();
  memcpy(c, C, m * n * sizeof(float));
  cudaFree(A);
  cudaFree(B);
  cudaFree(C);
}
