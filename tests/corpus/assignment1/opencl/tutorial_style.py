# expect: right
import numpy as np
import pyopencl as cl


def vector_add(a, b):
    ctx = cl.create_some_context()
    q = cl.CommandQueue(ctx)
    mf = cl.mem_flags
    da = cl.Buffer(ctx, mf.READ_ONLY | mf.COPY_HOST_PTR, hostbuf=a)
    db = cl.Buffer(ctx, mf.READ_ONLY | mf.COPY_HOST_PTR, hostbuf=b)
    dc = cl.Buffer(ctx, mf.WRITE_ONLY, a.nbytes)
    code = (
        "kernel void sum(global const float *p, global const float *r, global float *s)"
        "{ size_t g = get_global_id(0); s[g] = p[g] + r[g]; }"
    )
    cl.Program(ctx, code).build().sum(q, a.shape, None, da, db, dc)
    out = np.empty_like(a)
    cl.enqueue_copy(q, out, dc)
    assert np.allclose(out, a + b)
    return out


print(vector_add(np.ones(50000, "f"), np.ones(50000, "f"))[:3])
