// Calls that courses teach, in the forms that CUDA 13 has dropped.

#include <cuda_runtime.h>

#if CUDART_VERSION >= 13000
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
#endif
