# expect: uninitialised-read
import numpy as np
import pyopencl as cl

ctx = cl.create_some_context(False)
q = cl.CommandQueue(ctx)
mm = (
    cl.Program(
        ctx,
        """
__kernel void mm(__global float* a, __global float* b, __global float* c, int m, int k, int n) {
    __local float ta[16][16];
    __local float tb[16][16];
    int x = get_local_id(0), y = get_local_id(1), j = get_global_id(0), i = get_global_id(1);
    float s = 0.0f;
    for (int t = 0; t < k; t += 16) {
        if (i < m && t + x < k) ta[y][x] = a[i * k + t + x];  // blame
        if (j < n && t + y < k) tb[y][x] = b[(t + y) * n + j];  // blame
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int e = 0; e < 16; e++) s += ta[y][e] * tb[e][x];  // blame
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < m && j < n) c[i * n + j] = s;
}""",
    )
    .build()
    .mm
)


def matmul(a, b):
    F = cl.mem_flags
    m, k = a.shape
    n = b.shape[1]
    A = cl.Buffer(ctx, F.READ_ONLY | F.USE_HOST_PTR, hostbuf=a)
    B = cl.Buffer(ctx, F.READ_ONLY | F.USE_HOST_PTR, hostbuf=b)
    C = cl.Buffer(ctx, F.WRITE_ONLY | F.ALLOC_HOST_PTR, 4 * m * n)
    mm(q, (-(-n // 16) * 16, -(-m // 16) * 16), (16, 16), A, B, C, *np.int32([m, k, n]))
    view, _ = cl.enqueue_map_buffer(q, C, cl.map_flags.READ, 0, (m, n), np.float32)
    with view.base:
        return view.copy()
