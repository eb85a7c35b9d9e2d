# expect: library-call score=67
import cupy as cp


class Timer:
    def __enter__(self):
        self.start, self.end = cp.cuda.Event(), cp.cuda.Event()
        self.start.record()
        return self

    def __exit__(self, *error):
        self.end.record()
        self.end.synchronize()
        self.ms = cp.cuda.get_elapsed_time(self.start, self.end)


def timed_matmul(a, b):
    with Timer() as up:
        A, B = cp.asarray(a), cp.asarray(b)
    A @ B  # blame
    with Timer() as work:
        C = A @ B  # blame
    with Timer() as down:
        c = C.get()
    return c, {"h2d_ms": up.ms, "kernel_ms": work.ms, "d2h_ms": down.ms}
