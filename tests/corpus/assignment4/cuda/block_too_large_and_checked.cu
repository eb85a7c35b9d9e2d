// expect: invalid-launch
#include <cstdio>
#include <cstdlib>

#define CUDA_CHECK(call)                                                  \
    do {                                                                  \
        cudaError_t status = (call);                                      \
        if (status != cudaSuccess) {                                      \
            printf("line %d: %s\n", __LINE__, cudaGetErrorString(status)); \
            exit(EXIT_FAILURE);                                           \
        }                                                                 \
    } while (0)

__global__ void diffuse(const float *u, float *v, int n, float r) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
    int i = y * n + x;
    v[i] = u[i] + r * (u[i - n] + u[i + n] + u[i - 1] + u[i + 1] - 4.0f * u[i]);
}

extern "C" void solve_heat(const float *initial, float *field, int n, float diffusivity, float dx, float dt, int steps) {
    size_t bytes = (size_t)n * n * sizeof(float);
    float *u, *v;
    CUDA_CHECK(cudaMalloc(&u, bytes));
    CUDA_CHECK(cudaMalloc(&v, bytes));
    CUDA_CHECK(cudaMemcpy(u, initial, bytes, cudaMemcpyHostToDevice));
    CUDA_CHECK(cudaMemset(v, 0, bytes));
    dim3 block(64, 64);
    dim3 grid((n + block.x - 1) / block.x, (n + block.y - 1) / block.y);
    for (int s = 0; s < steps; s++) {
        diffuse<<<grid, block>>>(u, v, n, diffusivity * dt / (dx * dx));  // blame
        CUDA_CHECK(cudaGetLastError());
        float *t = u; u = v; v = t;
    }
    CUDA_CHECK(cudaMemcpy(field, u, bytes, cudaMemcpyDeviceToHost));
    CUDA_CHECK(cudaFree(u));
    CUDA_CHECK(cudaFree(v));
}
