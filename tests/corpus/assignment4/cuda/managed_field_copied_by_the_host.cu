// expect: copy-in-loop score=70 says="changes managed"
#include <cstring>

__global__ void diffuse(const float *u, float *next, int n, float r) {
    int x = blockIdx.x * blockDim.x + threadIdx.x + 1, y = blockIdx.y * blockDim.y + threadIdx.y + 1;
    if (x >= n - 1 || y >= n - 1) return;
    int at = y * n + x;
    next[at] = u[at] + r * (u[at - 1] + u[at + 1] + u[at - n] + u[at + n] - 4 * u[at]);
}

void solve_heat(const float *initial, float *field, int n, float diffusivity, float dx, float dt, int steps) {
    size_t bytes = sizeof(float) * n * n;
    float *u, *next;
    cudaMallocManaged(&u, bytes);
    cudaMallocManaged(&next, bytes);
    memcpy(u, initial, bytes);
    memcpy(next, initial, bytes);
    dim3 threads(16, 16), blocks((n + 15) / 16, (n + 15) / 16);
    for (int step = 0; step < steps; step++) {
        diffuse<<<blocks, threads>>>(u, next, n, diffusivity * dt / (dx * dx));
        cudaDeviceSynchronize();
        memcpy(u, next, bytes);  // blame
    }
    memcpy(field, u, bytes);
    cudaFree(u);
    cudaFree(next);
}
