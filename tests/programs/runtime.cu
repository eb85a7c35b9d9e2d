// Calls of the CUDA runtime. Each case returns 1 if it got what a real GPU would give it.

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <thread>
#include <vector>

constexpr int N = 64;
constexpr size_t BYTES = N * sizeof(int);

__device__ int counter = 5;
__constant__ int weights[4];
__managed__ int shared_total = 2;

__global__ void count_up(int *cells) { cells[threadIdx.x] = threadIdx.x; }
__global__ void twice(int *cells) { cells[threadIdx.x] *= 2; }
__global__ void tally() { atomicAdd(&counter, weights[threadIdx.x]); }
__global__ void tally_managed() { atomicAdd(&shared_total, 1); }
template <class Function> __global__ void each(Function function) { function(threadIdx.x); }

__global__ void reverse(int *cells) {
    extern __shared__ int staged[];
    staged[threadIdx.x] = cells[threadIdx.x];
    __syncthreads();
    cells[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

static int *counted() {
    int *cells;
    cudaMalloc(&cells, BYTES);
    count_up<<<1, N>>>(cells);
    return cells;
}

static int last_of(const int *cells) {
    int last = -1;
    cudaMemcpy(&last, cells + N - 1, sizeof last, cudaMemcpyDeviceToHost);
    return last;
}

int case_symbols() {
    int given[] = {1, 2, 3, 4}, total;
    size_t size;
    cudaMemcpyToSymbol(weights, given, sizeof given);
    tally<<<1, 4>>>();
    cudaMemcpyFromSymbol(&total, counter, sizeof total);
    cudaGetSymbolSize(&size, weights);
    return total == 15 && size == sizeof given;
}

int case_managed_variable() {
    shared_total += 10;
    tally_managed<<<2, 8>>>();
    cudaDeviceSynchronize();
    return shared_total == 28;
}

int case_pinned_memory_in_a_lambda() {
    int *cells;
    cudaMallocHost(&cells, BYTES);
    int *middle = cells + 8, *end = cells + N;
    each<<<1, 8>>>([=] __device__(int i) { middle[i] = end - middle; });
    cudaStreamSynchronize(0);
    return cells[15] == N - 8;
}

int case_more_shared_memory() {
    int *cells = counted();
    cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 100 << 10);
    reverse<<<1, N, 100 << 10>>>(cells);
    return cudaGetLastError() == cudaSuccess && last_of(cells) == 0;
}

int case_launch_by_function() {
    int *cells = counted();
    void *arguments[] = {&cells};
    cudaLaunchKernel((void *)twice, 1, N, arguments, 0, cudaStreamPerThread);
    cudaLaunchConfig_t configuration = {dim3(1), dim3(N)};
    cudaLaunchKernelEx(&configuration, twice, cells);
    return last_of(cells) == 4 * (N - 1);
}

int case_streams_joined_by_an_event() {
    cudaStream_t first, second;
    cudaEvent_t done;
    int *cells, *host, calls = 0;
    cudaStreamCreate(&first), cudaStreamCreate(&second);
    cudaEventCreateWithFlags(&done, cudaEventDisableTiming);
    cudaMalloc(&cells, BYTES), cudaMallocHost(&host, BYTES);
    count_up<<<1, N, 0, first>>>(cells);
    cudaEventRecord(done, first);
    cudaStreamWaitEvent(second, done);
    cudaMemcpyAsync(host, cells, BYTES, cudaMemcpyDeviceToHost, second);
    cudaLaunchHostFunc(second, [](void *calls) { ++*(int *)calls; }, &calls);
    while (cudaStreamQuery(second) == cudaErrorNotReady) {}
    return host[N - 1] == N - 1 && calls == 1;
}

int case_properties() {
    cudaDeviceProp card;
    cudaPointerAttributes pointer;
    int warp, grid, block;
    cudaGetDeviceProperties(&card, 0);
    cudaDeviceGetAttribute(&warp, cudaDevAttrWarpSize, 0);
    cudaOccupancyMaxPotentialBlockSize(&grid, &block, twice);
    cudaPointerGetAttributes(&pointer, counted());
    return card.maxThreadsDim[2] == 64 && strlen(card.name) && warp == 32 && block > 0
        && grid >= card.multiProcessorCount && pointer.type == cudaMemoryTypeDevice;
}

__global__ void fields(int *cells) {
    int i = threadIdx.x, *own = cells + 4 * i;
    asm("bmsk.clamp.b32 %0, 28, %1;" : "=r"(own[0]) : "r"(i));
    asm("bmsk.wrap.b32 %0, %1, 2;" : "=r"(own[1]) : "r"(i));
    asm("szext.clamp.s32 %0, 13, %1;" : "=r"(own[2]) : "r"(i));
    asm("szext.wrap.u32 %0, -1, %1;" : "=r"(own[3]) : "r"(i));
}

int case_bit_fields_of_thrusts_sort() {
    unsigned (*at)[4];
    cudaMallocManaged(&at, 4 * BYTES);
    fields<<<1, N>>>((int *)at);
    cudaDeviceSynchronize();
    return at[0][0] == 0 && at[2][0] == 3u << 28 && at[40][0] == 15u << 28 && at[33][1] == 6
        && at[0][2] == 0 && at[4][2] == -3u && at[40][2] == 13 && at[35][3] == 7;
}

int case_calls_of_cuda_12() {
    int *cells;
    cudaMallocManaged(&cells, BYTES);
    cudaMemAdvise(cells, BYTES, cudaMemAdviseSetPreferredLocation, 0);
    cudaMemPrefetchAsync(cells, BYTES, 0);
    count_up<<<1, N>>>(cells);
    cudaMemPrefetchAsync(cells, BYTES, cudaCpuDeviceId, NULL);
    return cudaThreadSynchronize() == cudaSuccess && cells[7] == 7;
}

int case_rectangle() {
    int host[2][4] = {}, *cells = counted();
    cudaMemcpy2D(host, 16, cells + 1, 32, 12, 2, cudaMemcpyDeviceToHost);
    return host[0][0] == 1 && host[1][2] == 11 && host[1][3] == 0;
}

int case_host_threads() {
    int lasts[2];
    std::vector<std::thread> threads;
    for (int &last : lasts) threads.emplace_back([&last] { last = last_of(counted()); });
    for (auto &thread : threads) thread.join();
    return lasts[0] == N - 1 && lasts[1] == N - 1;
}

int case_the_c_library_may_grow_a_buffer() {
    size_t size = 2;
    char text[] = "a line that is longer", *line = (char *)malloc(size);
    FILE *file = fmemopen(text, strlen(text), "r");
    getline(&line, &size, file);
    int *cells = (int *)calloc(2, sizeof(int));
    cells = (int *)realloc(cells, BYTES);
    int is_right = !strcmp(line, text) && cells[1] == 0;
    free(line), free(cells), fclose(file);
    return is_right;
}

int case_more_arrays_than_fences() {
    static int *arrays[5000];
    int total = 0;
    for (auto &array : arrays) array = new int[1]{1};
    for (auto array : arrays) total += *array, delete[] array;
    return total == 5000;
}

int case_the_last_error_is_kept_until_read() {
    count_up<<<1, 2048>>>(counted());  // expect: invalid-launch
    cudaDeviceSynchronize();
    cudaError_t seen = cudaPeekAtLastError();
    return seen && cudaGetLastError() == seen && !cudaGetLastError()
        && !strcmp(cudaGetErrorString(cudaSuccess), "no error");
}

int case_a_copy_past_the_device_array() {
    static int host[2 * N];
    return cudaMemcpy(host, counted(), sizeof host, cudaMemcpyDeviceToHost) == 1;  // expect: out-of-bounds
}

int case_an_event_that_was_not_created() {
    return cudaEventRecord(nullptr) == cudaErrorInvalidResourceHandle;  // expect: cuda-error
}

int case_the_name_of_a_symbol() {
    int value = 1;
    return cudaMemcpyToSymbol("counter", &value, 4) == cudaErrorInvalidSymbol;  // expect: cuda-error
}

int case_too_much_memory() {
    void *cells;
    return cudaMalloc(&cells, 1ull << 45) == cudaErrorMemoryAllocation;  // expect: out-of-memory
}

// The cases from here on are unsafe on a real GPU, or end the call.

int case_unsafe_copy_past_the_host_array() {
    int *host = (int *)malloc(N);
    return cudaMemcpy(host, counted(), BYTES, cudaMemcpyDeviceToHost) == 1;  // expect: out-of-bounds
}

int case_unsafe_null_for_a_result() {
    return cudaMalloc((void **)nullptr, BYTES) == cudaErrorInvalidValue;  // expect: cuda-error
}

int case_unsafe_use_after_free() {
    volatile int *cells = (int *)malloc(BYTES);
    free((void *)cells);
    cells[0] = 1;  // expect: out-of-bounds
    return 1;
}

int case_unsafe_single_query() {
    counted();
    return cudaStreamQuery(0) == cudaErrorNotReady && cudaStreamQuery(0) == cudaSuccess;
}

int case_unsafe_streams() {
    cudaStream_t first, second;
    int *cells = counted();
    cudaStreamCreate(&first), cudaStreamCreate(&second);
    twice<<<1, N, 0, first>>>(cells);
    twice<<<1, N, 0, second>>>(cells);  // expect: missing-sync
    return 1;
}

int case_ends_with_exit() {
    exit(3);  // expect: exception
}

int case_ends_with_an_exception() {
    throw std::runtime_error("no");  // expect: exception
}

int case_ends_with_abort() {
    abort();  // expect: crash
}

int case_ends_with_memory_for_another_process() {
    cudaIpcMemHandle_t handle;
    return cudaIpcGetMemHandle(&handle, counted());  // expect: unsupported
}

int case_ends_with_a_division_by_zero() {
    volatile int zero = 0;
    return N / zero;  // expect: crash
}

int case_ends_with_a_full_stack() {
    volatile char large[64 << 20];
    large[0] = 1;  // expect: crash
    return large[0];
}

// Thrust's merge sort launches its kernels so.
int case_a_launch_that_may_start_early() {
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t how = {1, N, 0, 0, &early, 1};
    int *cells = counted();
    cudaDeviceSynchronize();
    return !cudaLaunchKernelEx(&how, twice, cells) && last_of(cells) == 2 * (N - 1);
}
