# expect: right
import cupy as cp
import numpy as np


def calculate_potential(position):
    p, parts = cp.array(position), []
    for start in range(0, len(p), 500):
        d = p[start : start + 500, np.newaxis] - p
        squared = cp.einsum("ijk,ijk->ij", d, d)
        parts.append(np.mean(cp.where(squared > 0, squared**-0.5, 0.0), axis=1))
    return -cp.concatenate(parts).get()
