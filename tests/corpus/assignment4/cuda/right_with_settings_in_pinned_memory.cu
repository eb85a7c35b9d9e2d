// expect: right
#include <utility>

struct Plate { int rows, columns; float diffusivity, dx, dt; };

__global__ void diffuse(const float *u, float *next, const Plate *plate) {
    int n = min(plate->rows, plate->columns);
    float r = plate->diffusivity * plate->dt / (plate->dx * plate->dx);
    int x = blockIdx.x * blockDim.x + threadIdx.x + 1, y = blockIdx.y * blockDim.y + threadIdx.y + 1;
    if (x >= n - 1 || y >= n - 1) return;
    int at = y * n + x;
    next[at] = u[at] + r * (u[at - 1] + u[at + 1] + u[at - n] + u[at + n] - 4 * u[at]);
}

void solve_heat(const float *initial, float *field, int n, float diffusivity, float dx, float dt, int steps) {
    size_t bytes = sizeof(float) * n * n;
    float *u, *next;
    dim3 threads(16, 16), blocks((n + 15) / 16, (n + 15) / 16);
    Plate *plate;
    cudaMallocHost(&plate, sizeof *plate);
    *plate = {n, n, diffusivity, dx, dt};
    cudaMalloc(&u, bytes);
    cudaMalloc(&next, bytes);
    cudaMemcpy(u, initial, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(next, u, bytes, cudaMemcpyDeviceToDevice);
    for (int step = 0; step < steps; step++) {
        diffuse<<<blocks, threads>>>(u, next, plate);
        std::swap(u, next);
    }
    cudaMemcpy(field, u, bytes, cudaMemcpyDeviceToHost);
    cudaFree(u);
    cudaFree(next);
    cudaFreeHost(plate);
}
