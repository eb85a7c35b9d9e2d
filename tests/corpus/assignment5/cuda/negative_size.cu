// expect: out-of-memory score=0 also=cuda-error,out-of-bounds
#include <cmath>

__global__ void potentials(const double *p, double *phi, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double sum = 0.0;
    for (int j = 0; j < n; j++) {
        if (j == i) continue;
        double dx = p[3 * j] - p[3 * i], dy = p[3 * j + 1] - p[3 * i + 1], dz = p[3 * j + 2] - p[3 * i + 2];
        sum += 1.0 / sqrt(dx * dx + dy * dy + dz * dz);
    }
    phi[i] = -sum / n;
}

extern "C" void calculate_potential(const double *position, double *potential, int n) {
    double *p, *phi;
    cudaMalloc(&p, 3 * n * sizeof(double));
    cudaMalloc(&phi, -n * sizeof(double));  // blame
    cudaMemcpy(p, position, 3 * n * sizeof(double), cudaMemcpyHostToDevice);
    potentials<<<(n + 127) / 128, 128>>>(p, phi, n);
    cudaMemcpy(potential, phi, n * sizeof(double), cudaMemcpyDeviceToHost);
    cudaFree(p);
    cudaFree(phi);
}
