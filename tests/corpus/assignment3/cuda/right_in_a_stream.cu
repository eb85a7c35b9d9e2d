// expect: right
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

class Timer {
 public:
  explicit Timer(cudaStream_t stream) : stream_(stream) {
    cudaEventCreate(&start_);
    cudaEventCreate(&stop_);
    cudaEventRecord(start_, stream_);
  }
  ~Timer() {
    cudaEventDestroy(start_);
    cudaEventDestroy(stop_);
  }
  float stop() {
    float ms;
    cudaEventRecord(stop_, stream_);
    cudaEventSynchronize(stop_);
    cudaEventElapsedTime(&ms, start_, stop_);
    return ms;
  }

 private:
  cudaStream_t stream_;
  cudaEvent_t start_, stop_;
};

void timed_matmul(const float* a, const float* b, float* c, float ms[3], int m, int k, int n) {
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  float* A;
  cudaMallocAsync(&A, 4 * (m * k + k * n + m * n), stream);
  float *B = A + m * k, *C = B + k * n;
  Timer up(stream);
  cudaMemcpyAsync(A, a, 4 * m * k, cudaMemcpyDefault, stream);
  cudaMemcpyAsync(B, b, 4 * k * n, cudaMemcpyDefault, stream);
  ms[0] = up.stop();
  Timer run(stream);
  for (int repeat = 0; repeat < 3; ++repeat)
    product<<<dim3((n + T - 1) / T, (m + T - 1) / T), dim3(T, T), 0, stream>>>(A, B, C, m, k, n);
  ms[1] = run.stop() / 3;
  Timer down(stream);
  cudaMemcpyAsync(c, C, 4 * m * n, cudaMemcpyDefault, stream);
  ms[2] = down.stop();
  cudaFreeAsync(A, stream);
  cudaStreamDestroy(stream);
}
