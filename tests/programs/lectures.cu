// A right solution to each of the lectures' four assignments.

#include <utility>

template <class Cell> struct DeviceArray {
    Cell *cells;
    size_t bytes;
    DeviceArray(int length, const Cell *from = nullptr) : bytes(length * sizeof(Cell)) {
        cudaMalloc(&cells, bytes);
        if (from) cudaMemcpy(cells, from, bytes, cudaMemcpyHostToDevice);
    }
    ~DeviceArray() { cudaFree(cells); }
    void fetch(Cell *to) { cudaMemcpy(to, cells, bytes, cudaMemcpyDeviceToHost); }
};

static int blocks_for(int n, int threads) { return (n + threads - 1) / threads; }

__device__ float warp_sum(float value) {
    for (int offset = 16; offset; offset /= 2) value += __shfl_down_sync(~0u, value, offset);
    return value;
}

__global__ void block_sums(const float *values, float *sums, int n) {
    __shared__ float of_warp[8];
    int t = threadIdx.x, i = blockIdx.x * 256 + t;
    float sum = warp_sum(i < n ? values[i] : 0);
    if (t % 32 == 0) of_warp[t / 32] = sum;
    __syncthreads();
    if (t < 32) sum = warp_sum(t < 8 ? of_warp[t] : 0);
    if (t == 0) sums[blockIdx.x] = sum;
}

float reduce_sum(const float *values, int n) {
    DeviceArray<float> first(n, values), second(n);
    float *from = first.cells, *to = second.cells, total;
    do {
        block_sums<<<blocks_for(n, 256), 256>>>(from, to, n);
        n = blocks_for(n, 256);
        std::swap(from, to);
    } while (n > 1);
    cudaMemcpy(&total, from, sizeof total, cudaMemcpyDeviceToHost);
    return total;
}

__global__ void turn(const float *matrix, float *result, int m, int n) {
    __shared__ float tile[32][33];
    int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
    if (left + x < n && top + y < m) tile[y][x] = matrix[(top + y) * n + left + x];
    __syncthreads();
    if (top + x < m && left + y < n) result[(left + y) * m + top + x] = tile[x][y];
}

void transpose(const float *matrix, float *result, int m, int n) {
    DeviceArray<float> from(m * n, matrix), to(m * n);
    turn<<<dim3(blocks_for(n, 32), blocks_for(m, 32)), dim3(32, 32)>>>(from.cells, to.cells, m, n);
    to.fetch(result);
}

__constant__ float taps[3];

__global__ void filter(const float *signal, float *result, int n) {
    __shared__ float tile[258];
    int t = threadIdx.x, i = blockIdx.x * 256 + t;
    tile[t + 1] = i < n ? signal[i] : 0;
    if (t == 0) tile[0] = i > 0 ? signal[i - 1] : 0;
    if (t == 255) tile[257] = i + 1 < n ? signal[i + 1] : 0;
    __syncthreads();
    if (i < n) result[i] = taps[0] * tile[t] + taps[1] * tile[t + 1] + taps[2] * tile[t + 2];
}

void convolve(const float *signal, const float *weights, float *result, int n) {
    DeviceArray<float> from(n, signal), to(n);
    cudaMemcpyToSymbol(taps, weights, sizeof taps);
    filter<<<blocks_for(n, 256), 256>>>(from.cells, to.cells, n);
    to.fetch(result);
}

__global__ void negate(unsigned char *values, int n) {
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i < n) values[i] = 255 - values[i];
}

void invert(const unsigned char *image, unsigned char *result, int height, int width) {
    int n = 3 * height * width;
    DeviceArray<unsigned char> values(n, image);
    negate<<<blocks_for(n, 256), 256>>>(values.cells, n);
    values.fetch(result);
}
