# expect: right
import cupy as cp


def calculate_potential(position):
    x, y, z = cp.asarray(position).T
    n = x.size
    potential = cp.empty(n)
    for i in range(n):
        r = cp.sqrt((x - x[i]) ** 2 + (y - y[i]) ** 2 + (z - z[i]) ** 2)
        potential[i] = -cp.sum(1.0 / r[r > 0]) / n
    return cp.asnumpy(potential)
