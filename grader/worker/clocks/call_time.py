"""Times a call, and how much of it was spent waiting for a CPU core."""

from pathlib import Path

# By name, so that patching the module does not reach them.
from time import perf_counter, process_time

from grader.model.messages import Reply

_SCHEDULER_COUNTS = Path("/proc/thread-self/schedstat")


class Clock:
    def __init__(self) -> None:
        self._queued, self._process, self._start = _queued_seconds(), process_time(), perf_counter()

    def stop(self, reply: Reply) -> None:
        wall, in_process = perf_counter() - self._start, process_time() - self._process
        waited = _queued_seconds() - self._queued
        # Waiting for the submission's own threads is its own doing.
        reply.call_ms, reply.waited_ms = wall * 1e3, max(min(waited, wall - in_process), 0) * 1e3


def _queued_seconds() -> float:
    """For which this thread has been ready to run, but not running. Not every kernel counts it."""
    try:
        return int(_SCHEDULER_COUNTS.read_bytes().split()[1]) / 1e9
    except (OSError, ValueError, IndexError):
        return 0
