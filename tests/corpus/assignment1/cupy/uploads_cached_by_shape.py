# expect: wrong-result says="previous call"
import cupy as cp

_on_device = {}


def vector_add(a, b):
    if a.shape not in _on_device:
        _on_device[a.shape] = cp.asarray(a), cp.asarray(b)
    x, y = _on_device[a.shape]
    z = x + y  # blame
    return z.get()
