// Each kernel runs as 4 blocks of 128 threads, on an array of 32768 floats.
// The comments give what the marked line costs. Nsight Compute counts the same on an H100.
#define KERNEL(name) extern "C" __global__ void name(float *x)
#define ID (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL(side_by_side) { x[ID] = 1; }  // sectors_per_request=4 sector_waste=1
KERNEL(shifted) { x[ID + 1] = 1; }  // sectors_per_request=5 sector_waste=1.25
KERNEL(every_other) { x[2 * ID] = 1; }  // sectors_per_request=8 sector_waste=2
KERNEL(down_a_column) { x[64 * ID] = 1; }  // sectors_per_request=32 sector_waste=8
KERNEL(vectors) { ((float4 *)x)[ID] = make_float4(1, 2, 3, 4); }  // sectors_per_request=16 sector_waste=1
KERNEL(half_a_warp) {
    if (threadIdx.x % 32 < 16)  // divergence=1
        x[ID] = 1;  // sectors_per_request=2 device_requests=16
}
KERNEL(whole_warps) {
    if (threadIdx.x < 64)  // divergence=0
        x[ID] = 1;
}
KERNEL(all_but_oneself) {
    float total = 0;
#pragma unroll 1
    for (int j = 0; j < 200; j++)
        if (j != threadIdx.x)
            total += x[1024 + 8 * j];  // sectors_per_request=1
    x[ID] = total;  // sectors_per_request=4
}
KERNEL(ragged_loops) {
    float total = 0;
#pragma unroll 1
    for (int j = 0; j < threadIdx.x % 4; j++)
        total += x[1024 + 8 * j];  // device_requests=48
    x[ID] = total;  // device_requests=16
}
KERNEL(doubles) {
    float value = x[ID];
    x[ID] = value * 0.1 + 3;  // float64_operations=512
}

template <typename T> __device__ T *filled() {
    __shared__ T tile[33 * 128];
    for (int n = threadIdx.x; n < 33 * 128; n += 128) tile[n] = n;
    __syncthreads();
    return tile;
}
KERNEL(tile_row) {
    float *tile = filled<float>();
    x[ID] = tile[threadIdx.x];  // bank_ways=1 passes=16
}
KERNEL(tile_broadcast) {
    float *tile = filled<float>();
    x[ID] = tile[threadIdx.x / 32];  // bank_ways=1 passes=16
}
KERNEL(tile_every_other) {
    float *tile = filled<float>();
    x[ID] = tile[2 * threadIdx.x];  // bank_ways=2 passes=32
}
KERNEL(tile_column) {
    float *tile = filled<float>();
    x[ID] = tile[32 * threadIdx.x];  // bank_ways=32 passes=512
}
KERNEL(tile_padded_column) {
    float *tile = filled<float>();
    x[ID] = tile[33 * threadIdx.x];  // bank_ways=1 passes=16
}
KERNEL(tile_of_doubles) {
    double *tile = filled<double>();
    x[ID] = tile[threadIdx.x];  // bank_ways=1 passes=32
}
KERNEL(tile_column_of_doubles) {
    double *tile = filled<double>();
    x[ID] = tile[4 * threadIdx.x];  // bank_ways=4 passes=128
}
