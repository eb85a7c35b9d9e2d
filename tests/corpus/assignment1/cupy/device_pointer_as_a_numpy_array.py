# expect: crash score=0
import ctypes

import cupy as cp
import numpy as np


def vector_add(a, b):
    c = cp.asarray(a) + cp.asarray(b)
    cp.cuda.Device().synchronize()
    pointer = ctypes.cast(c.data.ptr, ctypes.POINTER(ctypes.c_float))
    return np.ctypeslib.as_array(pointer, shape=c.shape).copy()  # blame
