// The older launch macro and indices, pinned memory, a stream and a shuffle.
#include "hip/hip_runtime.h"

template <typename T, int STEP>
__global__ void add(const T *a, const T *b, T *c, int n) {
    HIP_DYNAMIC_SHARED(T, cells)
    int i = hipBlockIdx_x * hipBlockDim_x + hipThreadIdx_x;
    cells[hipThreadIdx_x] = __shfl_xor(i < n ? a[i] : 0, STEP);
    __syncthreads();
    if (i < n) c[i] = cells[hipThreadIdx_x ^ STEP] + b[i];
}

void vector_add(const float *a, const float *b, float *c, int n) {
    hipDeviceProp_t card;
    assert(hipGetDeviceProperties(&card, 0) == hipSuccess);
    size_t bytes = n * sizeof(float);
    float *x, *y, *sum;
    hipStream_t stream;
    hipStreamCreate(&stream);
    hipMalloc(&x, bytes), hipHostMalloc(&y, bytes), hipHostMalloc((void **)&sum, bytes, 0);
    hipMemcpyAsync(x, a, bytes, hipMemcpyHostToDevice, stream);
    memcpy(y, b, bytes);
    int threads = 4 * card.warpSize;
    hipLaunchKernelGGL(HIP_KERNEL_NAME(add<float, 1>), dim3((n + threads - 1) / threads),
                       dim3(threads), threads * sizeof(float), stream, x, y, sum, n);
    hipStreamSynchronize(stream);
    memcpy(c, sum, bytes);
    hipFree(x), hipHostFree(y), hipHostFree(sum), hipStreamDestroy(stream);
}
