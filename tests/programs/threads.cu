// What the threads of a kernel may do together. Each case returns 1 if all went as it should.
// A case whose name begins with "unsafe" or "ends" is not for a real GPU.

constexpr int N = 32;

static int *counted() {
    int *cells;
    cudaMallocManaged(&cells, 1024 * sizeof(int));
    for (int i = 0; i < 1024; i++) cells[i] = i;
    return cells;
}

static int finished(int *cells) { return cudaDeviceSynchronize(), cells[0]; }

__global__ void shuffle_outside_the_mask(int *cells) {
    cells[threadIdx.x] = __shfl_xor_sync(0xffff, cells[threadIdx.x], 1);  // expect: invalid-mask
}

int case_unsafe_shuffle_outside_the_mask() {
    shuffle_outside_the_mask<<<1, N>>>(counted());
    return !cudaDeviceSynchronize();
}

__global__ void vote_outside_the_mask(int *cells) {
    cells[threadIdx.x] = __ballot_sync(0xfffffffe, cells[threadIdx.x] > 3);  // expect: invalid-mask
}

int case_unsafe_vote_outside_the_mask() {
    vote_outside_the_mask<<<1, N>>>(counted());
    return !cudaDeviceSynchronize();
}

__global__ void take_from_an_absent_lane(int *cells) {
    if (threadIdx.x < 16)
        cells[threadIdx.x] = __shfl_down_sync(0xffff, cells[threadIdx.x], 16);  // expect: uninitialised-read
}

int case_unsafe_value_from_an_absent_lane() {
    int *cells = counted();
    take_from_an_absent_lane<<<1, N>>>(cells);
    return finished(cells) != 16;
}

__global__ void sum_of_eight(int *cells) {
    if (threadIdx.x >= 8) return;
    int sum = cells[threadIdx.x];
    for (int by = 4; by; by /= 2) sum += __shfl_down_sync(~0u, sum, by);  // expect: exited-lanes
    if (threadIdx.x == 0) cells[0] = sum;
}

int case_a_mask_that_names_lanes_that_have_exited() {
    int *cells = counted();
    sum_of_eight<<<1, N>>>(cells);
    return finished(cells) == 28;
}

__global__ void reverse_some(int *cells, int n) {
    if (threadIdx.x < n) {
        int value = cells[n - 1 - threadIdx.x];
        __syncthreads();  // expect: skipped-barrier
        cells[threadIdx.x] = value;
    }
}

int case_a_barrier_under_a_guard() {
    int *cells = counted();
    reverse_some<<<1, 64>>>(cells, 40);
    return finished(cells) == 39;
}

__global__ void visit(int *levels, int *has_changed, int level) {
    int next = 64 + threadIdx.x / 4;
    if (levels[next] != level) levels[next] = level, *has_changed = 1;
}

int case_a_search_whose_threads_store_one_level() {
    int *levels = counted(), *has_changed = counted();
    visit<<<2, N>>>(levels, has_changed, 3);
    return finished(has_changed) == 1 && levels[64] == 3;
}

__global__ void largest(int *cells) {
    int own = cells[1 + threadIdx.x];
    if (own > cells[0]) atomicMax(cells, own);
}

int case_a_look_before_an_atomic() {
    int *cells = counted();
    largest<<<2, N>>>(cells);
    return finished(cells) == N;
}

__global__ void largest_with_no_atomic(int *cells) {
    int own = cells[1 + threadIdx.x];
    if (own > cells[0]) cells[0] = own;  // expect: race
}

int case_unsafe_look_before_a_store_of_different_values() {
    largest_with_no_atomic<<<1, N>>>(counted());
    return !cudaDeviceSynchronize();
}

// All values are alive at once, so a thread needs more than the 64 registers that 1024 can have.
__global__ void many_registers(int *cells, int rounds) {
    int own[120];
#pragma unroll
    for (int i = 0; i < 120; i++) own[i] = cells[i];
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < 120; i++) own[i] = own[i] * own[(i + 7) % 120] + round;
    }
    int sum = 0;
#pragma unroll
    for (int i = 0; i < 120; i++) sum ^= own[i];
    if (threadIdx.x == 0) cells[1000] = sum;
}

int case_too_many_registers_for_the_block() {
    many_registers<<<1, 1024>>>(counted(), 2);  // expect: invalid-launch
    return cudaGetLastError() == cudaErrorLaunchOutOfResources;
}

int case_as_many_registers_in_a_smaller_block() {
    many_registers<<<1, 384>>>(counted(), 2);
    return !cudaGetLastError() && !cudaDeviceSynchronize();
}
