# expect: right
import cupy as cp

pair_sum = cp.ReductionKernel(
    "T x, T y, T z, T u, T v, T w",
    "T total",
    "inverse(x - u, y - v, z - w)",
    "a + b",
    "total = -a / _out_ind.size()",
    "0",
    "pair_sum",
    preamble="""
    __device__ double inverse(double dx, double dy, double dz) {
        double squared = dx * dx + dy * dy + dz * dz;
        return squared > 0 ? rsqrt(squared) : 0;
    }""",
)


def calculate_potential(position):
    columns = cp.ascontiguousarray(cp.asarray(position).T)
    return pair_sum(*columns[:, :, None], *columns[:, None, :], axis=1).get()
