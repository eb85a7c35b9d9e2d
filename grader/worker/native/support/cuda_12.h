// Calls that courses teach, in the forms that CUDA 13 has dropped.

#define CCCL_DISABLE_NVTX  // Thrust would need more of NVTX than libraries/ has
#include <cuda_runtime.h>

#if CUDART_VERSION >= 13000
#include "cuda_driver_12.h"

inline cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }
inline cudaError_t cudaThreadExit() { return cudaDeviceReset(); }

inline cudaMemLocation grade_location(int device) {
    return {device < 0 ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, device < 0 ? 0 : device};
}

inline cudaError_t cudaMemPrefetchAsync(const void *memory, size_t bytes, int device,
                                        cudaStream_t stream = 0) {
    return cudaMemPrefetchAsync(memory, bytes, grade_location(device), 0, stream);
}

inline cudaError_t cudaMemAdvise(const void *memory, size_t bytes, cudaMemoryAdvise advice,
                                 int device) {
    return cudaMemAdvise(memory, bytes, advice, grade_location(device));
}

inline cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                            const cudaGraphNode_t *to, size_t count) {
    return cudaGraphAddDependencies(graph, from, to, nullptr, count);
}

inline cudaError_t cudaGraphAddNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                    const cudaGraphNode_t *after, size_t count,
                                    cudaGraphNodeParams *parameters) {
    return cudaGraphAddNode(node, graph, after, nullptr, count, parameters);
}

#ifdef GRADE_REMOVED_FIELDS
struct grade_cudaDeviceProp : cudaDeviceProp {
    int clockRate, memoryClockRate, deviceOverlap, computeMode, kernelExecTimeoutEnabled;
    int singleToDoublePrecisionPerfRatio, maxTexture1DLinear, cooperativeMultiDeviceLaunch;
};

inline cudaError_t cudaGetDeviceProperties(grade_cudaDeviceProp *p, int device) {
    if (cudaError_t error = cudaGetDeviceProperties((cudaDeviceProp *)p, device)) return error;
    cudaDeviceGetAttribute(&p->clockRate, cudaDevAttrClockRate, device);
    cudaDeviceGetAttribute(&p->memoryClockRate, cudaDevAttrMemoryClockRate, device);
    cudaDeviceGetAttribute(&p->deviceOverlap, cudaDevAttrGpuOverlap, device);
    cudaDeviceGetAttribute(&p->computeMode, cudaDevAttrComputeMode, device);
    cudaDeviceGetAttribute(&p->kernelExecTimeoutEnabled, cudaDevAttrKernelExecTimeout, device);
    cudaDeviceGetAttribute(&p->singleToDoublePrecisionPerfRatio,
                           cudaDevAttrSingleToDoublePrecisionPerfRatio, device);
    p->maxTexture1DLinear = 1 << 28;
    p->cooperativeMultiDeviceLaunch = 0;
    return cudaSuccess;
}
#define cudaDeviceProp grade_cudaDeviceProp
#endif
#endif
