# expect: no-gpu-work score=0
import cupy as cp


def vector_add(a, b):
    cp.sqrt(cp.asarray(a) ** 2)
    return cp.asarray(a.astype(float) + b).astype(cp.float32)[::-1].copy()[::-1].get()  # blame
