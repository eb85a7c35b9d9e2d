# expect: right
import cupy as cp


def calculate_potential(position):
    p = cp.asarray(position)
    distance = cp.linalg.norm(p[:, None, :] - p[None, :, :], axis=-1)
    cp.fill_diagonal(distance, cp.inf)
    return (-(1 / distance).sum(axis=1) / len(p)).get()
