"""Ways to time a kernel. Each returns the kernel's milliseconds, or what it takes for them."""

import statistics
import time

import numpy as np
from numba import cuda

SIZE = 64


@cuda.jit
def double(x, y):
    y[cuda.grid(1)] = 2 * x[cuda.grid(1)]


def prepare(warm=True):
    x = cuda.to_device(np.ones(SIZE))
    y = cuda.device_array(SIZE)
    if warm:
        double[1, 1](x, y)
    return x, y


def timed(work, stream=0):
    start, end = cuda.event(), cuda.event()
    start.record(stream)
    work()
    end.record(stream)
    cuda.synchronize()
    return start.elapsed_time(end)


def product(x, y, repeats=1, stream=0):
    for _ in range(repeats):
        double[2, SIZE // 2, stream](x, y)


def right_once():
    x, y = prepare()
    return round(timed(lambda: product(x, y)), 3)


def right_mean():
    x, y = prepare()
    return timed(lambda: product(x, y, 10)) / 10


def right_median_that_drops_the_compile():
    x, y = prepare(warm=False)
    return statistics.median(timed(lambda: product(x, y)) for _ in range(5))


def right_sum_of_halves():
    x, y = prepare()
    halves = slice(0, SIZE // 2), slice(SIZE // 2, SIZE)
    return sum(timed(lambda part=part: double[1, SIZE // 2](x[part], y[part])) for part in halves)


def right_difference():
    x, y = prepare()
    start, uploaded, end = (cuda.event() for _ in range(3))
    start.record()
    x.copy_to_device(np.ones(SIZE))
    uploaded.record()
    product(x, y)
    end.record()
    end.synchronize()
    return start.elapsed_time(end) - start.elapsed_time(uploaded)


def right_default_stream_events_around_another_stream():
    x, y = prepare()
    return timed(lambda: product(x, y, stream=cuda.stream()))


def with_a_copy():
    x, y = prepare()
    return timed(lambda: (product(x, y), y.copy_to_host()))


def with_the_compiler():
    x, y = prepare(warm=False)
    return timed(lambda: product(x, y))


def mean_with_the_compiler():
    x, y = prepare(warm=False)
    return statistics.mean(timed(lambda: product(x, y)) for _ in range(5))


def in_the_wrong_stream():
    x, y = prepare()
    return timed(lambda: product(x, y, stream=cuda.stream()), cuda.stream())


def only_the_warm_up():
    x, y = prepare()
    return timed(lambda: double[1, 1](x, y))


def not_divided():
    x, y = prepare()
    return timed(lambda: product(x, y, 10))


def divided_wrongly():
    return right_mean() / 5


def negative():
    return -right_once()


def seconds():
    return right_once() / 1000


def host_clock():
    x, y = prepare()
    start = time.perf_counter()
    product(x, y)
    cuda.synchronize()
    return (time.perf_counter() - start) * 1000


def zero():
    return right_once() * 0


def not_a_number():
    return float("nan")


def text():
    return "3 ms"
