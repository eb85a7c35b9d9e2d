"""Ways to time with OpenCL's event profiling, right and wrong. Each returns milliseconds."""

import time

import pyopencl as cl
from opencl_common import doubler, empty, ramp, timed_queue, upload

queue, twice = timed_queue(), doubler()


def launch(x):
    return twice(queue, (64,), None, x)


def between(first, last=None):
    queue.finish()
    return ((last or first).profile.end - first.profile.start) * 1e-6


def three_phases():
    x = empty(256)
    sent = cl.enqueue_copy(queue, x, ramp(64), is_blocking=False)
    return sent, launch(x), cl.enqueue_copy(queue, ramp(64), x)


def right_once():
    return [between(event) for event in three_phases()][1]


def right_mean_of_many():
    x = upload(ramp(64))
    return sum(between(launch(x)) for _ in range(50)) / 50


def right_first_to_last():
    x = upload(ramp(64))
    events = [launch(x) for _ in range(5)]
    return between(events[1], events[-1]) / 4


def right_markers():
    x = upload(ramp(64))
    before, _, after = cl.enqueue_marker(queue), launch(x), cl.enqueue_marker(queue)
    after.wait()
    return after.profile.end / 1e6 - before.profile.end / 1e6


def right_sum_of_uploads():
    return sum(between(cl.enqueue_copy(queue, empty(128), ramp(32) + n)) for n in range(2))


def right_unmap():
    mapped, _ = cl.enqueue_map_buffer(queue, empty(256), cl.map_flags.WRITE, 0, 64, "f4")
    mapped[:] = 1
    return between(mapped.base.release())


def with_a_copy():
    _, kernel, fetched = three_phases()
    return between(kernel, fetched)


def from_being_queued():
    _, kernel, _ = three_phases()
    return (kernel.profile.end - kernel.profile.queued) * 1e-6


def with_the_compiler():
    x, before = upload(ramp(64)), cl.enqueue_marker(queue)
    return between(before, doubler()(queue, (64,), None, x))


def with_the_compiler_begun_before_the_marker_ends():
    x, before = upload(ramp(64)), cl.enqueue_marker(queue)
    launched = doubler()(queue, (64,), None, x)
    launched.wait()
    return (launched.profile.end - before.profile.end) * 1e-6


def not_divided():
    x = upload(ramp(64))
    return sum(between(launch(x)) for _ in range(10))


def nanoseconds():
    return right_once() * 1e6


def seconds():
    return right_once() * 1e-3


def negative():
    return -right_once()


def host_clock():
    start = time.perf_counter()
    launch(upload(ramp(64))).wait()
    return (time.perf_counter() - start) * 1e3


def one_upload_of_two():
    upload(ramp(32))
    return between(cl.enqueue_copy(queue, empty(128), -ramp(32)))


def uploaded_with_no_event():
    between(launch(upload(ramp(64))))
    return 0.0
