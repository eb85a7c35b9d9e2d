// expect: right
__constant__ float rate;

__device__ float &at(float *base, size_t pitch, int y, int x) {
    return ((float *)((char *)base + y * pitch))[x];
}

__global__ void advance(float *from, float *to, size_t pitch, int n) {
    int x = blockIdx.x * 32 + threadIdx.x + 1, y = blockIdx.y * 4 + threadIdx.y + 1;
    if (x < n - 1 && y < n - 1) {
        float around = at(from, pitch, y - 1, x) + at(from, pitch, y + 1, x)
                     + at(from, pitch, y, x - 1) + at(from, pitch, y, x + 1);
        at(to, pitch, y, x) = fmaf(rate, around - 4 * at(from, pitch, y, x), at(from, pitch, y, x));
    }
}

extern "C" void solve_heat(const float *initial, float *field, int n, float diffusivity, float dx, float dt, int steps) {
    float r = diffusivity * dt / dx / dx, *grid[2];
    size_t pitch, row = n * sizeof(float);
    cudaMemcpyToSymbol(rate, &r, sizeof r);
    for (auto &buffer : grid) cudaMallocPitch(&buffer, &pitch, row, n);
    cudaMemcpy2D(grid[0], pitch, initial, row, row, n, cudaMemcpyHostToDevice);
    cudaMemset2D(grid[1], pitch, 0, row, n);
    for (int s = 0; s < steps; s++)
        advance<<<dim3((n + 29) / 32, (n + 1) / 4), dim3(32, 4)>>>(grid[s % 2], grid[1 - s % 2], pitch, n);
    cudaMemcpy2D(field, row, grid[steps % 2], pitch, row, n, cudaMemcpyDeviceToHost);
    for (auto buffer : grid) cudaFree(buffer);
    cudaDeviceReset();
}
