# expect: right
import numpy as np
import pyopencl as cl

dev = cl.get_platforms()[0].get_devices()[0]
ctx = cl.Context([dev])
q = cl.CommandQueue(ctx, properties=cl.command_queue_properties.PROFILING_ENABLE)
mm = (
    cl.Program(
        ctx,
        """
__kernel void mm(int M, int K, int N, __global const REAL *A, __global const REAL *B,
                 __global REAL *C) {
  int j = get_global_id(0), i = get_global_id(1);
  if (i >= M || j >= N) return;
  REAL s = 0;
  for (int p = 0; p < K; p++) s = mad(A[i*K+p], B[p*N+j], s);
  C[i*N+j] = s;
}""",
    )
    .build(options=["-DREAL=float"])
    .all_kernels()[0]
)


def ms(*events):
    info = cl.profiling_info
    return (
        sum(e.get_profiling_info(info.END) - e.get_profiling_info(info.START) for e in events)
        / 10**6
    )


def timed_matmul(a, b):
    a, b = map(np.ascontiguousarray, (a, b))
    c = np.empty((a.shape[0], b.shape[1]), np.float32)
    bufs = [cl.Buffer(ctx, cl.mem_flags.READ_WRITE, x.nbytes) for x in (a, b, c)]
    ups = [cl.enqueue_copy(q, d, h, is_blocking=False) for d, h in zip(bufs, (a, b), strict=False)]
    mm.set_args(*np.array([*a.shape, b.shape[1]], dtype=np.int32), *bufs)
    size = [(s + 15) & ~15 for s in c.shape[::-1]]
    run = cl.enqueue_nd_range_kernel(q, mm, size, [16, 16], wait_for=ups)
    down = cl.enqueue_copy(q, c, bufs[2], is_blocking=False, wait_for=[run])
    cl.wait_for_events([down])
    return c, {"h2d_ms": ms(*ups), "kernel_ms": ms(run), "d2h_ms": ms(down)}
