# expect: right
import time

import numpy as np
from numba import vectorize


@vectorize(["float32(float32,float32)"], target="cuda")
def add(x, y):
    return x + y


def vector_add(a, b):
    return add(a, b)


N = 100_000
x = np.ones(N, np.float32)
t = time.time()
vector_add(x, x)
print(time.time() - t)
