# expect: serial-kernel score=70
import cupy as cp

SRC = r"""
extern "C" __global__ void vector_add(float *out, float *a, float *b, int n) {
    for (int i = 0; i < n; i++) {
        out[i] = a[i] + b[i];
    }
}
"""
kernel = cp.RawModule(code=SRC).get_function("vector_add")


def vector_add(a, b):
    out = cp.empty(a.shape, a.dtype)
    kernel((1,), (1,), (out, cp.asarray(a), cp.asarray(b), a.size))  # blame
    return out.get()
