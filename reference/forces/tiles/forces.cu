// Rung 6: a block fetches each body once, into a tile in shared memory.
// earns: 85

#include <cstdio>
#include <cstdlib>
#include <initializer_list>

constexpr float SOFTENING = 0.01f;
constexpr int THREADS = 128;

// A body is its x, y and z, with its mass in w.
__device__ float4 body(const float *position, const float *mass, int j, int n) {
    return make_float4(position[j], position[n + j], position[2 * n + j], mass[j]);
}

__device__ void add_pull(float3 &sum, float4 own, float4 other) {
    float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
    float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + SOFTENING);
    float pull = other.w * inverse * inverse * inverse;
    sum.x += pull * dx;
    sum.y += pull * dy;
    sum.z += pull * dz;
}

__global__ void sum_pulls(const float *position, const float *mass, float *out, int n) {
    __shared__ float4 tile[THREADS];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    // Spare threads stay to help with the tiles. They follow the last body, and store nothing.
    float4 own = body(position, mass, min(i, n - 1), n);
    float3 sum = {0, 0, 0};
    for (int start = 0; start < n; start += THREADS) {
        int j = start + threadIdx.x;
        if (j < n) tile[threadIdx.x] = body(position, mass, j, n);
        __syncthreads();  // the tile is full
        int count = min(THREADS, n - start);
        for (int k = 0; k < count; k++) add_pull(sum, own, tile[k]);
        __syncthreads();  // everyone has finished with it
    }
    if (i < n) {
        out[i] = sum.x;
        out[n + i] = sum.y;
        out[2 * n + i] = sum.z;
    }
}

static void check(cudaError_t error) {
    if (error != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        exit(1);
    }
}

extern "C" void accelerations(const float *position, const float *mass, float *out, int n) {
    size_t row = n * sizeof(float);
    float *device_position, *device_mass, *device_out;
    check(cudaMalloc(&device_position, 3 * row));
    check(cudaMalloc(&device_mass, row));
    check(cudaMalloc(&device_out, 3 * row));
    check(cudaMemcpy(device_position, position, 3 * row, cudaMemcpyHostToDevice));
    check(cudaMemcpy(device_mass, mass, row, cudaMemcpyHostToDevice));

    int blocks = (n + THREADS - 1) / THREADS;
    sum_pulls<<<blocks, THREADS>>>(device_position, device_mass, device_out, n);
    check(cudaGetLastError());

    check(cudaMemcpy(out, device_out, 3 * row, cudaMemcpyDeviceToHost));
    for (float *array : {device_position, device_mass, device_out}) check(cudaFree(array));
}
