// The part of cuBLAS that the virtual GPU runs, for a machine that lacks NVIDIA's header.
#pragma once
#define CUBLAS_API_H_  // programs test for these
#define CUBLAS_V2_H_
#include <cuComplex.h>
#include <cuda_runtime_api.h>
#include <library_types.h>
#ifdef __cplusplus
#include <cuda_bf16.h>
#include <cuda_fp16.h>
extern "C" {
#endif

typedef struct cublasContext *cublasHandle_t;
typedef enum {
    CUBLAS_STATUS_SUCCESS = 0, CUBLAS_STATUS_NOT_INITIALIZED = 1, CUBLAS_STATUS_ALLOC_FAILED = 3,
    CUBLAS_STATUS_INVALID_VALUE = 7, CUBLAS_STATUS_ARCH_MISMATCH = 8,
    CUBLAS_STATUS_MAPPING_ERROR = 11, CUBLAS_STATUS_EXECUTION_FAILED = 13,
    CUBLAS_STATUS_INTERNAL_ERROR = 14, CUBLAS_STATUS_NOT_SUPPORTED = 15,
    CUBLAS_STATUS_LICENSE_ERROR = 16
} cublasStatus_t;
typedef enum { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C } cublasOperation_t;
typedef enum { CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE } cublasPointerMode_t;
typedef enum {
    CUBLAS_DEFAULT_MATH, CUBLAS_TENSOR_OP_MATH, CUBLAS_PEDANTIC_MATH, CUBLAS_TF32_TENSOR_OP_MATH
} cublasMath_t;
typedef enum {
    CUBLAS_COMPUTE_16F = 64, CUBLAS_COMPUTE_32F = 68, CUBLAS_COMPUTE_64F = 70,
    CUBLAS_COMPUTE_32F_FAST_16F = 74, CUBLAS_COMPUTE_32F_FAST_16BF = 75,
    CUBLAS_COMPUTE_32F_FAST_TF32 = 77
} cublasComputeType_t;
typedef enum {
    CUBLAS_GEMM_DFALT = -1, CUBLAS_GEMM_DEFAULT = -1,
    CUBLAS_GEMM_DFALT_TENSOR_OP = 99, CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99
} cublasGemmAlgo_t;

// Most functions are linked under their name and _v2.
#define GRADE_BLAS(name, ...) cublasStatus_t cublas##name(__VA_ARGS__);
#define GRADE_BLAS2(name, ...) cublasStatus_t cublas##name(__VA_ARGS__) __asm__("cublas" #name "_v2");
#define GRADE_SHAPES cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int
#define GRADE_PRODUCT(T) GRADE_SHAPES, int, const T *, const T *, int, const T *, int, const T *, T *, int
#define GRADE_BATCH(T) GRADE_SHAPES, int, const T *, const T *, int, long long, const T *, int, \
    long long, const T *, T *, int, long long, int
#define GRADE_ROUTINES(X, x, T) \
    GRADE_BLAS2(X##axpy, cublasHandle_t, int, const T *, const T *, int, T *, int) \
    GRADE_BLAS2(X##scal, cublasHandle_t, int, const T *, T *, int) \
    GRADE_BLAS2(X##copy, cublasHandle_t, int, const T *, int, T *, int) \
    GRADE_BLAS2(X##dot, cublasHandle_t, int, const T *, int, const T *, int, T *) \
    GRADE_BLAS2(X##nrm2, cublasHandle_t, int, const T *, int, T *) \
    GRADE_BLAS2(X##asum, cublasHandle_t, int, const T *, int, T *) \
    GRADE_BLAS2(I##x##amax, cublasHandle_t, int, const T *, int, int *) \
    GRADE_BLAS2(I##x##amin, cublasHandle_t, int, const T *, int, int *) \
    GRADE_BLAS2(X##gemv, cublasHandle_t, cublasOperation_t, int, int, const T *, const T *, int, \
                const T *, int, const T *, T *, int) \
    GRADE_BLAS2(X##gemm, GRADE_PRODUCT(T)) \
    GRADE_BLAS(X##gemmStridedBatched, GRADE_BATCH(T)) \
    GRADE_BLAS(X##geam, GRADE_SHAPES, const T *, const T *, int, const T *, const T *, int, T *, int)

GRADE_BLAS2(Create, cublasHandle_t *)
GRADE_BLAS2(Destroy, cublasHandle_t)
GRADE_BLAS2(SetStream, cublasHandle_t, cudaStream_t)
GRADE_BLAS2(GetStream, cublasHandle_t, cudaStream_t *)
GRADE_BLAS2(SetPointerMode, cublasHandle_t, cublasPointerMode_t)
GRADE_BLAS(SetMathMode, cublasHandle_t, cublasMath_t)
GRADE_BLAS(SetVector, int, int, const void *, int, void *, int)
GRADE_BLAS(GetVector, int, int, const void *, int, void *, int)
GRADE_BLAS(SetMatrix, int, int, int, const void *, int, void *, int)
GRADE_BLAS(GetMatrix, int, int, int, const void *, int, void *, int)
GRADE_ROUTINES(S, s, float)
GRADE_ROUTINES(D, d, double)
#define GRADE_MIXED(How) GRADE_SHAPES, int, const void *, const void *, cudaDataType, int, \
    const void *, cudaDataType, int, const void *, void *, cudaDataType, int, How, cublasGemmAlgo_t
GRADE_BLAS(GemmEx, GRADE_MIXED(cublasComputeType_t))
const char *cublasGetStatusName(cublasStatus_t);
const char *cublasGetStatusString(cublasStatus_t);

#ifdef __cplusplus
GRADE_BLAS(Hgemm, GRADE_PRODUCT(__half))
GRADE_BLAS(HgemmStridedBatched, GRADE_BATCH(__half))
}

// Programs from before CUDA 11 give a data type for the computation.
static inline cublasStatus_t cublasGemmEx(
    cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n, int k,
    const void *alpha, const void *a, cudaDataType of_a, int lda, const void *b, cudaDataType of_b,
    int ldb, const void *beta, void *c, cudaDataType of_c, int ldc, cudaDataType type,
    cublasGemmAlgo_t algorithm) {
    cublasComputeType_t how = type == CUDA_R_16F ? CUBLAS_COMPUTE_16F
        : type == CUDA_R_32F ? CUBLAS_COMPUTE_32F
        : type == CUDA_R_64F ? CUBLAS_COMPUTE_64F : cublasComputeType_t(0x7f);
    return cublasGemmEx(handle, transa, transb, m, n, k, alpha, a, of_a, lda, b, of_b, ldb, beta,
                        c, of_c, ldc, how, algorithm);
}
#endif
