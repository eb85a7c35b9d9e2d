"""The intervals that a program may have worked out from the timestamps that it read.

CUDA gives the time between two events. OpenCL gives each command's start and end, and the
program subtracts, so we cannot see which pairs it took.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from grader.model.trace import Compile, Copy, Launch, Timestamp, Trace

_FREELY_PAIRED = 8  # at each end of a long series; in between, only neighbours are paired


class Pair(NamedTuple):
    first: Timestamp
    second: Timestamp
    covers: frozenset[int]  # indexes the trace


def pairs(trace: Trace) -> Iterator[Pair]:
    """The two ends of one command come first, since they are the likeliest."""
    ops = trace.operations
    read = {
        (op.at_ms, op.of): op for op in ops if isinstance(op, Timestamp) and 0 <= op.of < len(ops)
    }
    stamps = [read[key] for key in sorted(read)]
    by_command = itertools.pairwise(sorted(stamps, key=lambda stamp: stamp.of))
    ends = stamps[:_FREELY_PAIRED] + stamps[_FREELY_PAIRED:][-_FREELY_PAIRED:]
    for first, second in (
        *((first, second) for first, second in by_command if first.of == second.of),
        *itertools.pairwise(stamps),
        *itertools.combinations(ends, 2),
    ):
        if first.at_ms < second.at_ms:
            yield Pair(first, second, frozenset(_covered(trace, first, second)))


def _covered(trace: Trace, first: Timestamp, second: Timestamp) -> Iterator[int]:
    ops = trace.operations
    low, high = sorted((first.of, second.of))
    # From when a command was queued, it also waits for the earlier ones in its queue.
    is_waiting = first.at_ms < ops[first.of].start_ms
    for index in range(0 if is_waiting else low, high + 1):
        op = ops[index]
        is_within = first.at_ms <= op.start_ms and op.end_ms <= second.at_ms
        if isinstance(op, Compile):  # the host may begin it while the first command still runs
            is_within = first.at_ms < op.end_ms and op.start_ms < second.at_ms
        is_related = index >= low or op.stream == ops[low].stream
        if is_within and is_related and isinstance(op, Compile | Copy | Launch):
            yield index
