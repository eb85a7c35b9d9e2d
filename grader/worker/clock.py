"""Times a call, and how much of it was spent waiting for a CPU core."""

import resource
from pathlib import Path

# By name, so that patching the module does not reach them.
from time import perf_counter, process_time, thread_time

from grader.model.messages import Reply

_SCHEDULER_COUNTS = Path("/proc/thread-self/schedstat")


class Clock:
    def __init__(self) -> None:
        self._queued, self._preemptions = _queued_seconds(), _preemptions()
        self._process, self._thread, self._start = process_time(), thread_time(), perf_counter()

    def stop(self, reply: Reply) -> None:
        wall = perf_counter() - self._start
        in_process, in_thread = process_time() - self._process, thread_time() - self._thread
        if (queued := _queued_seconds()) is not None and self._queued is not None:
            waited = queued - self._queued
        else:
            waited = (wall - in_thread) * (_preemptions() > self._preemptions)
        # Waiting for the submission's own threads is its own doing.
        reply.call_ms, reply.waited_ms = wall * 1e3, max(min(waited, wall - in_process), 0) * 1e3


def _queued_seconds() -> float | None:
    """For which this thread has been ready to run, but not running. Not every kernel counts it."""
    try:
        running, queued, _ = map(int, _SCHEDULER_COUNTS.read_bytes().split())
    except (OSError, ValueError):
        return None
    return queued / 1e9 if running else None


def _preemptions() -> int:
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nivcsw
