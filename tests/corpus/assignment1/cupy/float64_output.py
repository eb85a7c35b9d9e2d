# expect: argument-mismatch score=0
import cupy as cp

kernel = cp.RawKernel(
    """extern "C" __global__ void add(const float *a, const float *b, float *c, int n) {
        int i = blockDim.x * blockIdx.x + threadIdx.x;
        if (i < n) c[i] = a[i] + b[i];
    }""",
    "add",
)


def vector_add(a, b):
    c = cp.zeros(len(a))
    kernel((len(a) // 128 + 1,), (128,), (cp.array(a), cp.array(b), c, len(a)))  # blame
    return c.get().astype("float32")
