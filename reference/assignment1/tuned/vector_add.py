"""Vector addition at the speed of memory: each thread moves 16 bytes at a time."""

import math

import cupy as cp

THREADS = 256

add = cp.RawKernel(
    r"""
    extern "C" __global__
    void add(const float* __restrict__ a, const float* __restrict__ b, float* c, long long n) {
        long long i = 4 * (blockIdx.x * (long long)blockDim.x + threadIdx.x);
        if (i + 4 <= n) {
            // Wide loads keep more bytes in flight, which is what hides the memory's latency.
            float4 x = *(const float4*)(a + i), y = *(const float4*)(b + i);
            *(float4*)(c + i) = make_float4(x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w);
        } else {
            for (; i < n; i++) {
                c[i] = a[i] + b[i];
            }
        }
    }
    """,
    "add",
)


def vector_add(a, b):
    device_a, device_b = cp.asarray(a), cp.asarray(b)
    device_c = cp.empty_like(device_a)
    blocks = math.ceil(a.size / (4 * THREADS))
    add((blocks,), (THREADS,), (device_a, device_b, device_c, cp.int64(a.size)))
    return device_c.get()
