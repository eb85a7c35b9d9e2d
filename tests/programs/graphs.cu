// Graphs, pools, callbacks and 3-D memory. Each case returns 1 if it got what a real GPU would give.

#include <cstdio>

constexpr int N = 64;
constexpr size_t BYTES = N * sizeof(int);

__global__ void count_up(int *cells) { cells[threadIdx.x] = threadIdx.x; }
__global__ void add(int *cells, int step) { cells[threadIdx.x] += step; }

static int *counted() {
    int *cells;
    cudaMalloc(&cells, BYTES);
    count_up<<<1, N>>>(cells);
    cudaDeviceSynchronize();
    return cells;
}

static int last_of(const int *cells) {
    int last = -1;
    cudaMemcpy(&last, cells + N - 1, sizeof last, cudaMemcpyDeviceToHost);
    return last;
}

static cudaStream_t new_stream() {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    return stream;
}

static cudaStream_t capturing() {
    cudaStream_t stream = new_stream();
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    return stream;
}

static cudaGraphExec_t ready(cudaGraph_t graph) {
    cudaGraphExec_t runnable;
    cudaGraphInstantiate(&runnable, graph, nullptr, nullptr, 0);
    return runnable;
}

static cudaGraph_t ended(cudaStream_t stream) {
    cudaGraph_t graph;
    cudaStreamEndCapture(stream, &graph);
    return graph;
}

static void follow(cudaStream_t later, cudaStream_t earlier) {
    cudaEvent_t event;
    cudaEventCreate(&event);
    cudaEventRecord(event, earlier);
    cudaStreamWaitEvent(later, event);
}

int case_captured_work_runs_only_when_launched() {
    int *a = counted(), *b = counted(), step = 1;
    cudaStream_t side = new_stream(), stream = capturing();
    follow(side, stream);
    add<<<1, N, 0, stream>>>(a, step);
    add<<<1, N, 0, side>>>(b, 10);
    follow(stream, side);
    cudaMemcpyAsync(a, b, sizeof(int), cudaMemcpyDeviceToDevice, stream);
    step = 1000;
    cudaGraphExec_t runnable = ready(ended(stream));
    int before = last_of(a);
    for (int turn = 0; turn < 3; turn++) cudaGraphLaunch(runnable, stream);
    return before == 63 && last_of(a) == 66 && last_of(b) == 93;
}

int case_an_update_keeps_the_shape() {
    int *cells = counted();
    cudaGraph_t graphs[3];
    for (int n = 0; n < 3; n++) {
        cudaStream_t stream = capturing();
        for (int k = 0; k <= n / 2; k++) add<<<1, N, 0, stream>>>(cells, n);
        graphs[n] = ended(stream);
    }
    cudaGraphExec_t runnable = ready(graphs[0]);
    cudaGraphExecUpdateResultInfo info;
    bool works = !cudaGraphExecUpdate(runnable, graphs[1], &info);
    cudaGraphLaunch(runnable, 0);
    bool fails = cudaGraphExecUpdate(runnable, graphs[2], &info) == cudaErrorGraphExecUpdateFailure;
    cudaGetLastError();
    return works && fails && last_of(cells) == 64;
}

static void note_last(void *cells) { ((int *)cells)[0] = ((int *)cells)[N - 1] + 1; }

int case_nodes_by_hand() {
    int *cells = counted(), *host, step = 2;
    cudaMallocHost(&host, BYTES);
    void *arguments[] = {&cells, &step};
    cudaMemsetParams fill = {cells, 0, 1000, 4, N, 1};
    cudaKernelNodeParams kernel = {(void *)add, 1, N, 0, arguments};
    cudaHostNodeParams call = {note_last, host};
    cudaGraph_t graph;
    cudaGraphNode_t n[4];
    cudaGraphCreate(&graph, 0);
    cudaGraphAddKernelNode(&n[1], graph, nullptr, 0, &kernel);
    cudaGraphAddMemsetNode(&n[0], graph, nullptr, 0, &fill);
    cudaGraphAddDependencies(graph, &n[0], &n[1], 1);  // as before CUDA 13
    cudaGraphAddMemcpyNode1D(&n[2], graph, &n[1], 1, host, cells, BYTES, cudaMemcpyDeviceToHost);
    cudaGraphAddHostNode(&n[3], graph, &n[2], 1, &call);
    cudaGraphExec_t runnable = ready(graph);
    step = 5;
    cudaGraphExecKernelNodeSetParams(runnable, n[1], &kernel);
    cudaGraphLaunch(runnable, 0);
    cudaDeviceSynchronize();
    return host[0] == 1006;
}

__global__ void count_down(int *cells, cudaGraphConditionalHandle goes_on) {
    cudaGraphSetConditional(goes_on, --cells[N - 1] > 60);
}

int case_a_loop_in_a_graph() {
    int *cells = counted();
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphCreate(&graph, 0);
    cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
    cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1, cudaGraphCondAssignDefault);
    loop.conditional.type = cudaGraphCondTypeWhile, loop.conditional.size = 1;
    cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop);
    cudaStream_t stream = new_stream();
    cudaGraph_t body = loop.conditional.phGraph_out[0];
    cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal);
    count_down<<<1, 1, 0, stream>>>(cells, loop.conditional.handle);
    ended(stream);
    cudaGraphLaunch(ready(graph), stream);
    return last_of(cells) == 60;
}

int case_unsafe_missing_edge() {
    int *cells = counted(), step = 1;
    void *arguments[] = {&cells, &step};
    cudaKernelNodeParams kernel = {(void *)add, 1, N, 0, arguments};
    cudaGraph_t graph;
    cudaGraphNode_t first, second;
    cudaGraphCreate(&graph, 0);
    cudaGraphAddKernelNode(&first, graph, nullptr, 0, &kernel);
    cudaGraphAddKernelNode(&second, graph, nullptr, 0, &kernel);  // expect: missing-sync
    cudaGraphLaunch(ready(graph), 0);
    return !cudaDeviceSynchronize();
}

int case_a_wait_spoils_a_capture() {
    cudaStream_t stream = capturing();
    cudaError_t error = cudaStreamSynchronize(stream);  // expect: cuda-error
    cudaGraph_t graph;
    cudaError_t later = cudaStreamEndCapture(stream, &graph);  // expect: cuda-error
    cudaGetLastError();
    return error == cudaErrorStreamCaptureUnsupported && later == cudaErrorStreamCaptureInvalidated;
}

int case_a_stream_that_never_joins() {
    int *cells = counted();
    cudaStream_t side = new_stream(), stream = capturing();
    follow(side, stream);
    add<<<1, N, 0, side>>>(cells, 1);
    cudaGraph_t graph;
    cudaStreamEndCapture(stream, &graph);  // expect: cuda-error
    return cudaGetLastError() == cudaErrorStreamCaptureUnjoined;
}

int case_unsafe_copy_node_is_too_long() {
    int *cells = counted();
    cudaStream_t stream = capturing();
    cudaMemsetAsync(cells, 0, 2 * BYTES, stream);  // expect: out-of-bounds
    cudaGraphLaunch(ready(ended(stream)), stream);
    return cudaGetLastError() == cudaErrorInvalidValue;
}

int case_a_graph_has_its_own_memory() {
    int *cells = counted(), *scratch;
    cudaStream_t stream = capturing();
    cudaMallocAsync(&scratch, BYTES, stream);
    cudaMemcpyAsync(scratch, cells, BYTES, cudaMemcpyDeviceToDevice, stream);
    add<<<1, N, 0, stream>>>(scratch, 1);
    cudaMemcpyAsync(cells, scratch, BYTES, cudaMemcpyDeviceToDevice, stream);
    cudaFreeAsync(scratch, stream);
    cudaGraphExec_t runnable = ready(ended(stream));
    cudaGraphLaunch(runnable, stream);
    int *other = counted();
    cudaGraphLaunch(runnable, stream);
    return last_of(cells) == 65 && last_of(other) == 63;
}

int case_a_pool_counts_its_memory() {
    cudaMemPoolProps properties = {cudaMemAllocationTypePinned, {}, {cudaMemLocationTypeDevice, 0}};
    cudaMemPool_t pool;
    cudaMemPoolCreate(&pool, &properties);
    int *cells;
    size_t used, left;
    cudaMallocFromPoolAsync(&cells, 4096, pool, 0);
    cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used);
    cudaFreeAsync(cells, 0);
    cudaDeviceSynchronize();
    cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &left);
    return used == 4096 && left == 0;
}

int case_unsafe_free_in_another_stream() {
    cudaStream_t stream = new_stream();
    int *cells;
    cudaMallocAsync(&cells, BYTES, stream);
    count_up<<<1, N, 0, stream>>>(cells);
    cudaFreeAsync(cells, new_stream());  // expect: missing-sync
    return !cudaDeviceSynchronize();
}

static void wait_inside(void *result) {
    *(cudaError_t *)result = cudaDeviceSynchronize();  // expect: cuda-error
}

int case_unsafe_callback_calls_cuda() {
    cudaError_t result = cudaSuccess;
    cudaLaunchHostFunc(0, wait_inside, &result);
    cudaGetLastError();
    return result == cudaErrorNotPermitted;
}

static void print_last(void *cells) {
    printf("%d\n", ((int *)cells)[N - 1] + 1);  // expect: missing-sync
}

int case_unsafe_callback_in_another_stream() {
    int *host;
    cudaMallocHost(&host, BYTES);
    count_up<<<1, N, 0, new_stream()>>>(host);
    cudaLaunchHostFunc(new_stream(), print_last, host);
    return !cudaDeviceSynchronize();
}

int case_a_box_is_filled_and_copied() {
    cudaPitchedPtr box;
    cudaMalloc3D(&box, {8, 3, 2});
    cudaMemset3D(box, 1, {8, 3, 2});
    cudaMemset3D(box, 2, {4, 2, 2});
    char host[2][3][8];
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = box, copy.dstPtr = {host, 8, 8, 3}, copy.extent = {8, 3, 2};
    copy.kind = cudaMemcpyDeviceToHost;
    cudaMemcpy3D(&copy);
    return host[1][1][3] == 2 && host[1][1][4] == 1 && host[1][2][0] == 1;
}

int case_unsafe_box_has_too_many_layers() {
    cudaPitchedPtr box;
    cudaMalloc3D(&box, {8, 3, 2});
    cudaMemset3D(box, 1, {8, 3, 3});  // expect: out-of-bounds
    return cudaGetLastError() == cudaErrorInvalidValue;
}

int case_a_window_of_l2() {
    cudaStream_t stream = new_stream();
    cudaStreamAttrValue value = {}, kept;
    value.accessPolicyWindow = {counted(), BYTES, 0.5f, cudaAccessPropertyPersisting};
    cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value);
    cudaStreamGetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &kept);
    value.accessPolicyWindow.hitRatio = 50;
    cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value);  // expect: cuda-error
    return cudaGetLastError() == cudaErrorInvalidValue && kept.accessPolicyWindow.hitRatio == 0.5f;
}

struct Link { Link *next; int value; };

__global__ void add_up(Link *link, int *total) {
    for (*total = 0; link; link = link->next) *total += link->value;
}

int case_a_list_in_managed_memory() {
    Link *first = nullptr, *link;
    int *total;
    cudaMallocManaged(&total, sizeof *total);
    for (int value = 1; value <= 100; value++, first = link) {
        cudaMallocManaged(&link, sizeof *link);
        *link = {first, value};
    }
    add_up<<<1, 1>>>(first, total);
    cudaDeviceSynchronize();
    return *total == 5050;
}

__global__ void clear_rows(float **rows) {
    rows[blockIdx.x][threadIdx.x] = 0;  // expect: out-of-bounds
}

int case_unsafe_managed_row_is_short() {
    float **rows;
    cudaMallocManaged(&rows, 2 * sizeof *rows);
    for (int row = 0; row < 2; row++) cudaMallocManaged(&rows[row], (8 - row) * sizeof(float));
    clear_rows<<<2, 8>>>(rows);
    return !cudaDeviceSynchronize();
}

__global__ void work_until(volatile int *stop, const int *limit, int *turns) {
    for (*turns = 0; *turns < *limit && !*stop; ++*turns) {}
}

int case_the_host_sets_a_flag_while_a_kernel_runs() {
    int *cells;
    cudaMallocHost(&cells, 3 * sizeof(int));
    cells[0] = 0, cells[1] = 10;
    work_until<<<1, 1>>>(cells, cells + 1, cells + 2);
    *(volatile int *)cells = 1;
    cudaDeviceSynchronize();
    return cells[2] <= 10;
}

int case_unsafe_plain_store_beside_the_flag() {
    int *cells;
    cudaMallocHost(&cells, 3 * sizeof(int));
    cells[0] = 0, cells[1] = 10;
    work_until<<<1, 1>>>(cells, cells + 1, cells + 2);  // expect: missing-sync
    *(volatile int *)cells = 1;
    cells[1] = 5;
    return !cudaDeviceSynchronize();
}
