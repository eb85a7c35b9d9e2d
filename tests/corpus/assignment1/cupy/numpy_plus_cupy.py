# expect: exception score=0
import cupy as cp


def vector_add(a, b):
    a_gpu = cp.asarray(a)
    c_gpu = cp.add(a_gpu, b)  # blame
    return cp.asnumpy(c_gpu)
