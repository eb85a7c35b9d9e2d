__global__ void multiply_cells(const float *a, const float *b, float *c, int m, int k, int n) {
    int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= m || column >= n) return;
    float sum = 0;
    for (int i = 0; i < k; i++) sum += a[row * k + i] * b[i * n + column];
    c[row * n + column] = sum;
}

extern "C" void multiply(const float *a, const float *b, float *c, int m, int k, int n) {
    dim3 blocks((n + 31) / 32, (m + 7) / 8), threads(32, 8);
    multiply_cells<<<blocks, threads>>>(a, b, c, m, k, n);  // expect: no-tensor-cores
}
