// A mistake that the checks must find. The comment says which finding, and marks its line.

constexpr int THREADS = 256;

__global__ void kernel(const float *x, float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = x[i] * x[i] + x[i];  // expect: out-of-bounds
}

void my_task(const float *x, float *y, int n) {
    size_t bytes = n * sizeof(float);
    float *device_x, *device_y;
    cudaMalloc(&device_x, bytes);
    cudaMalloc(&device_y, bytes);
    cudaMemcpy(device_x, x, bytes, cudaMemcpyHostToDevice);
    kernel<<<(n + THREADS - 1) / THREADS, THREADS>>>(device_x, device_y, n);
    cudaMemcpy(y, device_y, bytes, cudaMemcpyDeviceToHost);
    cudaFree(device_x);
    cudaFree(device_y);
}
