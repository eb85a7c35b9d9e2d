# expect: wrong-unit
import numpy as np
import pyopencl as cl

ctx = cl.create_some_context(False)
q = cl.CommandQueue(ctx, properties=cl.command_queue_properties.PROFILING_ENABLE)
mm = (
    cl.Program(
        ctx,
        """
__kernel void mm(__global float *A, __global float *B, __global float *C, int K) {
  int j = get_global_id(0), i = get_global_id(1), N = get_global_size(0);
  float s = 0;
  for (int p = 0; p < K; p++) s += A[i*K+p] * B[p*N+j];
  C[i*N+j] = s;
}""",
    )
    .build()
    .mm
)


def took(e):
    e.wait()
    return (e.profile.end - e.profile.start) / 1000  # blame


def timed_matmul(a, b):
    c = np.zeros((a.shape[0], b.shape[1]), np.float32)
    A, B, C = [cl.Buffer(ctx, cl.mem_flags.READ_WRITE, x.nbytes) for x in (a, b, c)]
    times = {}
    times["h2d_ms"] = took(cl.enqueue_copy(q, A, a)) + took(cl.enqueue_copy(q, B, b))
    times["kernel_ms"] = took(mm(q, c.shape[::-1], None, A, B, C, np.int32(a.shape[1])))
    times["d2h_ms"] = took(cl.enqueue_copy(q, c, C))
    return c, times
