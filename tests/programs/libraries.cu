// cuBLAS, cuFFT and cuRAND. Each case returns 1 if it got what the library's manual promises.

#include <cublas_v2.h>
#include <cufft.h>
#include <curand.h>
#include <curand_kernel.h>

#include <cmath>
#include <vector>

template <class T> static T *uploaded(std::vector<T> values) {
    T *cells;
    cudaMalloc(&cells, values.size() * sizeof(T));
    cudaMemcpy(cells, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
    return cells;
}

static float *unset(int n) {
    float *cells;
    cudaMalloc(&cells, n * sizeof(float));
    return cells;
}

template <class T> static bool holds(const T *cells, std::vector<T> wanted) {
    std::vector<T> got(wanted.size());
    cudaMemcpy(got.data(), cells, got.size() * sizeof(T), cudaMemcpyDeviceToHost);
    for (size_t i = 0; i < got.size(); i++)
        if (std::fabs(got[i] - wanted[i]) > 1e-4) return false;
    return true;
}

static cublasHandle_t blas() {
    cublasHandle_t handle;
    cublasCreate(&handle);
    return handle;
}

static const float ONE = 1, TWO = 2, ZERO = 0;
static float *six() { return uploaded<float>({1, 2, 3, 4, 5, 6}); }

int case_products() {
    float *a = six(), *c = unset(4), *y = uploaded<float>({1, 1});
    // A is 2 x 3, column by column.
    cublasSgemm(blas(), CUBLAS_OP_N, CUBLAS_OP_T, 2, 2, 3, &TWO, a, 2, a, 2, &ZERO, c, 2);
    cublasSgemv(blas(), CUBLAS_OP_T, 3, 2, &ONE, a, 3, a, 2, &TWO, y, 1);
    float *each = unset(2), *turned = unset(6);
    cublasSgemmStridedBatched(blas(), CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 3, &ONE, a, 1, 3, a, 3, 0,
                              &ZERO, each, 1, 1, 2);
    cublasSgeam(blas(), CUBLAS_OP_T, CUBLAS_OP_N, 3, 2, &ONE, a, 2, &ZERO, nullptr, 3, turned, 3);
    return holds(c, {70, 88, 88, 112}) && holds(y, {24, 51}) && holds(each, {14, 32})
        && holds(turned, {1, 3, 5, 2, 4, 6});
}

int case_halves() {
    __half *a = uploaded<__half>({1.f, 2.f, 3.f, 4.f});
    float *c = unset(4);
    cublasGemmEx(blas(), CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &ONE, a, CUDA_R_16F, 2, a, CUDA_R_16F,
                 2, &ZERO, c, CUDA_R_32F, 2, CUDA_R_32F, CUBLAS_GEMM_DEFAULT_TENSOR_OP);
    return holds(c, {7, 10, 15, 22});
}

int case_vectors() {
    double host[] = {3, 0, -4, 0}, *x = uploaded<double>({0, 0}), *y = uploaded<double>({1, 2});
    double alpha = 2, dot, norm, sum;
    int largest;
    cublasHandle_t handle = blas();
    cublasSetVector(2, sizeof(double), host, 2, x, 1);
    cublasDaxpy(handle, 2, &alpha, x, -1, y, 1);
    cublasDdot(handle, 2, x, 1, y, 1, &dot);
    cublasDnrm2(handle, 2, x, 1, &norm);
    cublasDasum(handle, 2, x, 1, &sum);
    cublasIdamax(handle, 2, x, 1, &largest);
    cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
    cublasDscal(handle, 2, x, y, 1);
    cublasGetVector(2, sizeof(double), y, 1, host, 1);
    return dot == -53 && norm == 5 && sum == 7 && largest == 2 && host[0] == -21 && host[1] == 24;
}

int case_a_graph_reads_device_scalars_when_it_runs() {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    cublasHandle_t handle = blas();
    float *a = six(), *beta = uploaded<float>({0}), *c = unset(1), *sum = unset(1), *copy = unset(1);
    cudaStreamCreate(&stream);
    cublasSetStream(handle, stream);
    cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, a, a + 1, 1, a + 2, 1, beta, c, 1);
    cublasSgeam(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, a, a, 1, beta, a + 3, 1, sum, 1);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&runnable, graph, 0);
    cublasSgeam(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, a, a + 4, 1, beta, nullptr, 1, copy, 1);
    cudaGraphLaunch(runnable, stream);
    bool is_right = holds(c, {6}) && holds(sum, {1}) && holds(copy, {5});
    cudaMemcpy(beta, &TWO, sizeof(float), cudaMemcpyHostToDevice);
    cudaGraphLaunch(runnable, stream);
    return is_right && holds(c, {18}) && holds(sum, {9});
}

int case_a_leading_dimension_of_rows() {
    float *a = six();
    return cublasSgemv(blas(), CUBLAS_OP_N, 3, 2, &ONE, a, 2, a, 1, &ZERO, unset(3), 1)  // expect: cuda-error
        == CUBLAS_STATUS_INVALID_VALUE;
}

int case_sizes_beyond_the_array() {
    return cublasSscal(blas(), 7, &TWO, six(), 1) != 0;  // expect: out-of-bounds
}

int case_a_host_array() {
    float host[2] = {1, 2};
    return cublasSscal(blas(), 2, &TWO, host, 1) != 0;  // expect: out-of-bounds
}

int case_adding_to_an_unset_array() {
    float *y = unset(6);
    cublasSaxpy(blas(), 6, &TWO, six(), 1, y, 1);  // expect: uninitialised-read
    return !holds(y, {2, 4, 6, 8, 10, 12});
}

int case_unset_cells_spoil_only_their_own() {
    float *y = unset(6);
    cudaMemset(y, 0, 2 * sizeof(float));
    cublasSaxpy(blas(), 6, &TWO, six(), 1, y, 1);
    return holds(y, {2, 4});
}

int case_two_streams() {
    cudaStream_t first, second;
    cudaStreamCreate(&first), cudaStreamCreate(&second);
    cublasHandle_t handle = blas();
    float *x = six();
    cublasSetStream(handle, first);
    cublasSscal(handle, 6, &TWO, x, 1);
    cublasSetStream(handle, second);
    return !cublasSscal(handle, 6, &TWO, x, 1);  // expect: missing-sync
}

int case_transforms() {
    cufftHandle both, forward, inverse;
    cufftPlan1d(&both, 2, CUFFT_C2C, 2);
    float *pairs = uploaded<float>({1, 0, 2, 0, 0, 1, 0, 3});
    cufftExecC2C(both, (cufftComplex *)pairs, (cufftComplex *)pairs, CUFFT_INVERSE);
    // In place, each row of reals has room for its complex numbers.
    float *rows = uploaded<float>({1, 2, 3, 4, 9, 9, 0, 0, 0, 0, 9, 9}), *back = unset(8);
    cufftPlan2d(&forward, 2, 4, CUFFT_R2C), cufftPlan2d(&inverse, 2, 4, CUFFT_C2R);
    cufftExecR2C(forward, rows, (cufftComplex *)rows);
    bool is_right = holds(pairs, {3, 0, -1, 0, 0, 4, 0, -2}) && holds(rows, {10, 0, -2, 2, -2, 0, 10});
    cufftExecC2R(inverse, (cufftComplex *)rows, back);
    return is_right && holds(back, {8, 16, 24, 32, 0, 0, 0, 0}) && !cufftDestroy(both);
}

int case_transforms_of_columns() {
    cufftHandle plan;
    int n = 2;
    cufftPlanMany(&plan, 1, &n, &n, 3, 1, &n, 1, 2, CUFFT_R2C, 3);
    float *out = unset(12);
    cufftExecR2C(plan, six(), (cufftComplex *)out);
    return holds(out, {5, 0, -3, 0, 7, 0, -3, 0, 9, 0, -3, 0});
}

int case_too_little_room_for_a_transform() {
    cufftHandle plan;
    cufftPlan1d(&plan, 6, CUFFT_R2C, 1);
    return cufftExecR2C(plan, six(), (cufftComplex *)unset(6)) != 0;  // expect: out-of-bounds
}

__global__ void draw(float *cells) {
    curandState state;
    curand_init(7, threadIdx.x, 0, &state);
    cells[threadIdx.x] = curand_uniform(&state);
}

int case_the_generator_agrees_with_the_kernels() {
    curandGenerator_t generator;
    curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
    curandSetPseudoRandomGeneratorSeed(generator, 7);
    float *cells = unset(4), *normal = unset(2);
    std::vector<float> drawn(4);
    draw<<<1, 4>>>(cells);
    cudaMemcpy(drawn.data(), cells, 4 * sizeof(float), cudaMemcpyDeviceToHost);
    curandGenerateUniform(generator, cells = unset(4), 4);
    curandGenerateNormal(generator, normal, 2, 50, 1e-6);
    return holds(cells, drawn) && holds(normal, {50, 50}) && !curandDestroyGenerator(generator);
}

int case_an_odd_count_of_normal_numbers() {
    curandGenerator_t generator;
    curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
    return curandGenerateNormal(generator, unset(3), 3, 0, 1)  // expect: cuda-error
        == CURAND_STATUS_LENGTH_NOT_MULTIPLE;
}

int case_ends_in_a_call_that_is_not_there() {
    curandDiscreteDistribution_t distribution;
    return curandCreatePoissonDistribution(3, &distribution);  // expect: unsupported
}
