// expect: right
#include <cooperative_groups.h>
#include <vector>

namespace cg = cooperative_groups;

namespace {
struct Bodies {
    const double3 *at;
    int n;
};

__global__ void __launch_bounds__(256) potentials(Bodies bodies, double *phi) {
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    int i = blockIdx.x * warp.meta_group_size() + warp.meta_group_rank();
    if (i >= bodies.n) return;
    double3 own = bodies.at[i];
    double sum = 0;
    for (int j = warp.thread_rank(); j < bodies.n; j += 32) {
        double3 other = bodies.at[j];
        if (j != i) sum += rnorm3d(other.x - own.x, other.y - own.y, other.z - own.z);
    }
    for (int offset = 16; offset; offset /= 2) sum += warp.shfl_down(sum, offset);
    if (warp.thread_rank() == 0) phi[i] = sum;
}
}  // namespace

extern "C" void calculate_potential(const double *position, double *potential, int n) {
    double3 *at;
    double *phi;
    cudaMalloc(&at, n * sizeof *at);
    cudaMalloc(&phi, n * sizeof *phi);
    cudaMemcpy(at, position, n * sizeof *at, cudaMemcpyHostToDevice);
    potentials<<<(n + 7) / 8, 256>>>({at, n}, phi);
    std::vector<double> sums(n);
    cudaMemcpy(sums.data(), phi, n * sizeof *phi, cudaMemcpyDeviceToHost);
    for (int i = 0; i < n; i++) potential[i] = -sums[i] / n;
    cudaFree(at);
    cudaFree(phi);
}
