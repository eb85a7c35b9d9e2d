# expect: race
# ruff: noqa: UP031
import numpy
import pyopencl

TS = 8
SRC = """
#define TS %(ts)d
__kernel __attribute__((reqd_work_group_size(TS, TS, 1)))
void tiled(__global const float *A, __global const float *B, __global float *C, int4 d,
           __local float *As, __local float *Bs) {
    const int tx = get_local_id(0), ty = get_local_id(1);
    const int col = TS * get_group_id(0) + tx, row = TS * get_group_id(1) + ty;
    float acc = 0.f;
    for (int t = 0; t < (d.y + TS - 1) / TS; t++) {
        As[ty * TS + tx] = (row < d.x && t * TS + tx < d.y)
            ? A[row * d.y + t * TS + tx] : 0;
        Bs[ty * TS + tx] = (col < d.z && t * TS + ty < d.y) ? B[(t * TS + ty) * d.z + col] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        #pragma unroll
        for (int k = 0; k < TS; k++) acc = mad(As[ty * TS + k], Bs[k * TS + tx], acc);  // blame
    }
    if (row < d.x && col < d.z) C[row * d.z + col] = acc;
}
""" % {"ts": TS}
_state = {}


def setup():
    if not _state:
        ctx = pyopencl.create_some_context(answers=["0"])
        _state.update(
            ctx=ctx, q=pyopencl.CommandQueue(ctx), k=pyopencl.Program(ctx, SRC).build().tiled
        )
    return _state["ctx"], _state["q"], _state["k"]


def matmul(a, b):
    ctx, q, k = setup()
    F = pyopencl.mem_flags
    m, n = len(a), b.shape[1]
    ins = [pyopencl.Buffer(ctx, F.ALLOC_HOST_PTR | F.COPY_HOST_PTR, hostbuf=x) for x in (a, b)]
    out = pyopencl.Buffer(ctx, F.ALLOC_HOST_PTR, size=4 * m * n)
    tile = pyopencl.LocalMemory(4 * TS * TS)
    k.set_args(*ins, out, numpy.array([m, len(b), n, 0], "i4"), tile, tile)
    done = pyopencl.enqueue_nd_range_kernel(q, k, (-(-n // TS) * TS, -(-m // TS) * TS), (TS, TS))
    return pyopencl.enqueue_map_buffer(
        q, out, pyopencl.map_flags.READ, 0, (m, n), "f4", wait_for=[done]
    )[0]
