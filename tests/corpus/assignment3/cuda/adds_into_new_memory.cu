// expect: uninitialised-read score=0
__global__ void naive(const float *a, const float *b, float *c, int m, int k, int n) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= m || col >= n) return;
    float acc = 0;
    for (int p = 0; p < k; p++) acc += a[row * k + p] * b[p * n + col];
    c[row * n + col] += acc;  // blame
}

extern "C" void timed_matmul(const float *a, const float *b, float *c, float *ms, int m, int k, int n) {
    float *dA, *dB, *dC;
    cudaMalloc(&dA, sizeof(float) * m * k);
    cudaMalloc(&dB, sizeof(float) * k * n);
    cudaMalloc(&dC, sizeof(float) * m * n);
    cudaEvent_t e[4];
    for (int i = 0; i < 4; i++) cudaEventCreate(&e[i]);
    dim3 block(16, 16), grid((n + 15) / 16, (m + 15) / 16);

    cudaEventRecord(e[0]);
    cudaMemcpy(dA, a, sizeof(float) * m * k, cudaMemcpyHostToDevice);
    cudaMemcpy(dB, b, sizeof(float) * k * n, cudaMemcpyHostToDevice);
    cudaEventRecord(e[1]);
    naive<<<grid, block>>>(dA, dB, dC, m, k, n);
    cudaEventRecord(e[2]);
    cudaMemcpy(c, dC, sizeof(float) * m * n, cudaMemcpyDeviceToHost);
    cudaEventRecord(e[3]);
    cudaEventSynchronize(e[3]);

    cudaEventElapsedTime(&ms[0], e[0], e[1]);
    cudaEventElapsedTime(&ms[1], e[1], e[2]);
    cudaEventElapsedTime(&ms[2], e[2], e[3]);
    cudaFree(dA);
    cudaFree(dB);
    cudaFree(dC);
}
