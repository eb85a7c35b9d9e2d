# expect: wrong-result score=0 says=sign
import cupy as cp


def calculate_potential(position):
    r = cp.asarray(position)
    n = r.shape[0]
    squared = sum((r[:, None, axis] - r[None, :, axis]) ** 2 for axis in range(3))
    cp.fill_diagonal(squared, cp.inf)
    potential = cp.sum(1 / cp.sqrt(squared), axis=1) / n  # blame
    return potential.get()
