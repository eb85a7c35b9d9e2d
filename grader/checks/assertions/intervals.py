"""Judges a time that the student reports against the intervals that their events really measured.

On the virtual GPU, the trace says exactly which copies and launches lay between two events. A
reported time is right if it equals one interval, or a sum of intervals, that holds all of the work
asked for and nothing else. Otherwise `_diagnose` looks for the interval, the unit or the divisor
that the student did use.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from msgspec.structs import replace

from grader.checks.assertions import timestamps
from grader.checks.calling.run import Run, describe
from grader.checks.diagnosis.mismatch import WrongForm
from grader.checks.outcomes import Failure
from grader.model.codes import Code
from grader.model.finding import Finding, Location, mention
from grader.model.trace import AnyOperation, Compile, Copy, Launch, Record, Trace

Phase = Literal["h2d", "kernel", "d2h"]

TOLERANCE = 0.02
_MAX_COMBINED = 12  # unlike intervals whose every sum is tried
_MAX_SUBTRACTED = 40
_NAMES = {"h2d": "the uploads", "kernel": "the kernel", "d2h": "the download"}
_UNITS = {1e-3: "seconds", 1e3: "microseconds", 1e6: "nanoseconds"}
_PLACEMENT_HINT = "An interval holds whatever its stream was given between the two records."
_PROFILE_HINT = (
    "Each command has its own event, and runs from its profile.start to its profile.end."
)


@dataclass(frozen=True)
class _Interval:
    ms: float
    covers: frozenset[int]
    inside: tuple[AnyOperation, ...]
    start: Location | None
    end: Location | None
    read_at: Location | None
    is_profiled: bool  # by OpenCL's timestamps, and not between two recorded events

    @property
    def jobs(self) -> dict[int, Copy | Launch]:
        """The work inside, with repeats counted once."""
        return {op.fingerprint: op for op in self.inside if isinstance(op, Copy | Launch)}

    @property
    def repeats(self) -> int:
        prints = Counter(op.fingerprint for op in self.inside if isinstance(op, Copy | Launch))
        return min(prints.values(), default=1)

    def other_work(self, phase: Phase) -> list[AnyOperation]:
        """A fill belongs to an allocation, as in `cp.zeros`, and so may be anywhere."""
        others = (op for op in self.inside if _phase_of(op) != phase)
        return [op for op in others if not (isinstance(op, Copy) and op.direction == "fill")]


def assert_event_time(run: Run, times: Any, key: str, *, of: Phase, at_least: float) -> None:
    """`times[key]` is the milliseconds between events around one round of just that work.

    `at_least` is the size of a round: bytes for copies, arithmetic instructions for kernels.
    """
    __tracebackhide__ = True
    reported = _reported(times, key)
    intervals = _intervals(run.trace)
    readings = list(_right_readings(intervals, of, at_least))
    if not any(_matches(reported, reading) for reading in readings):
        finding = _diagnose(key, reported, of, intervals, readings, bool(run.trace.clock_reads))
        raise Failure(finding if finding.line else finding.at(_source_of_time(run, of)))


def confirmed_kernel_ms(run: Run, times: Any, key: str) -> float:
    """`times[key]`, provided that the profiler saw no kernel that it is too short to hold."""
    __tracebackhide__ = True
    reported = _reported(times, key)
    quickest: dict[object, float] = {}
    own = [launch for launch in run.trace.launches if not launch.by_library]
    for launch in own or run.trace.launches:
        shape = (launch.name, launch.grid, launch.block)
        quickest[shape] = min(launch.duration_ms, quickest.get(shape, math.inf))
    seen = max(quickest.values(), default=0)
    if reported < 0.9 * seen:
        message = f"{key} is {reported:.4g}, but the profiler saw the kernel take {seen:.4g} ms."
        raise Failure(Finding(code=Code.WRONG_INTERVAL, message=message, hint=_PLACEMENT_HINT))
    return reported


def _reported(times: Any, key: str) -> float:
    if not isinstance(times, dict) or key not in times:
        message = f"The times should be a dict with the key {key!r}. They are {describe(times)}."
        raise WrongForm(message)
    value = times[key]
    if getattr(value, "shape", None) == () and value.dtype.kind == "f":
        value = float(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        message = f"{key} is {describe(value)}. It should be a number of milliseconds."
        raise WrongForm(message)
    return float(value)


def _source_of_time(run: Run, phase: Phase) -> Location | None:
    """The look at the host's clock that closes the phase, or else the line that returns."""
    own = [index for index, op in enumerate(run.trace.operations) if _phase_of(op) == phase]
    reads = run.trace.clock_reads
    # A warm-up comes before the first look, and a check of the answer after the last.
    timed = [index for index in own if reads and reads[0].after <= index < reads[-1].after]
    closing = (read.where for read in reads if timed and read.after > timed[-1])
    return next(closing, run.returned_at)


def _phase_of(op: AnyOperation) -> Phase | None:
    if isinstance(op, Copy) and op.direction in ("h2d", "d2h"):
        return op.direction
    return "kernel" if isinstance(op, Copy | Launch) else None


def _size(op: Copy | Launch) -> int:
    if isinstance(op, Launch):
        return op.work.arithmetic if op.work else 0
    return op.nbytes if op.crosses_bus else 0


def _matches(reported: float, reading: float) -> bool:
    return abs(reported - reading) <= TOLERANCE * abs(reading)


def _intervals(trace: Trace) -> list[_Interval]:
    """The intervals that were read, then what is left of one when another is subtracted."""
    ops = trace.operations

    def interval(ms: float, covers: frozenset[int], *details: Any) -> _Interval:
        inside = (ops[index] for index in sorted(covers))
        counted = tuple(op for op in inside if not (isinstance(op, Copy) and op.is_scalar))
        return _Interval(ms, covers, counted, *details)

    found: dict[frozenset[int], _Interval] = {}
    for reading in trace.readings:
        first, second, covers = ops[reading.first], ops[reading.second], frozenset(reading.covers)
        ms = second.end_ms - first.end_ms
        places = first.where, second.where, reading.where
        found.setdefault(covers, interval(ms, covers, *places, False))
    # Two markers with nothing between them were meant to hold something. Other gaps just happen.
    pairs = sorted(timestamps.pairs(trace), key=lambda pair: not _is_empty_span(pair, trace))
    for earlier, later, covers in pairs:
        places = ops[earlier.of].where, ops[later.of].where, later.where
        found.setdefault(covers, interval(later.at_ms - earlier.at_ms, covers, *places, True))
    for _ in range(2):  # twice, for "the total less both copies"
        for outer, inner in itertools.permutations(list(found.values())[-_MAX_SUBTRACTED:], 2):
            rest = outer.covers - inner.covers
            if inner.covers < outer.covers and rest not in found:
                places = outer.start, outer.end, None
                found[rest] = interval(outer.ms - inner.ms, rest, *places, outer.is_profiled)
    return list(found.values())


def _is_empty_span(pair: timestamps.Pair, trace: Trace) -> bool:
    ends = (trace.operations[stamp.of] for stamp in (pair.first, pair.second))
    return not pair.covers and all(isinstance(op, Record) for op in ends)


def _right_readings(intervals: list[_Interval], phase: Phase, at_least: float) -> Iterator[float]:
    """Each sum of clean intervals that holds the whole phase once."""
    clean = {frozenset(i.jobs): i for i in intervals if i.inside and not i.other_work(phase)}
    unlike = list(clean.values())
    sizes = range(1, len(unlike) + 1) if len(unlike) <= _MAX_COMBINED else (1, 2, len(unlike))
    for size in sizes:
        for chosen in itertools.islice(itertools.combinations(unlike, size), 10_000):
            jobs = [job for interval in chosen for job in interval.jobs.values()]
            is_once = len({job.fingerprint for job in jobs}) == len(jobs)
            if is_once and sum(map(_size, jobs)) >= at_least:
                yield sum(interval.ms / interval.repeats for interval in chosen)


def _diagnose(
    key: str,
    reported: float,
    phase: Phase,
    intervals: list[_Interval],
    readings: list[float],
    has_clock: bool,
) -> Finding:
    if not intervals:
        return _no_events(key, "The call never asked its events for a time.")
    own = [i for i in intervals if any(_phase_of(op) == phase for op in i.inside)]
    read_at = own[0].read_at if own else None
    is_profiled = intervals[0].is_profiled
    if has_clock and not own:  # before any match, which a host's time can make by chance
        return _not_from_events(key, phase, is_profiled)
    for factor, unit in _UNITS.items():
        if any(_matches(reported, reading * factor) for reading in readings):
            hint = "The time between two events is in milliseconds already."
            if is_profiled:
                hint = "An event's profile counts nanoseconds. How many make a millisecond?"
            return Finding(code=Code.WRONG_UNIT, message=f"{key} is in {unit}.", hint=hint).at(
                read_at
            )
    for interval in intervals:
        if _matches(reported, interval.ms) or _matches(reported, interval.ms / interval.repeats):
            return _misplaced(key, phase, interval)
    compiling = [i for i in own if any(isinstance(op, Compile) for op in i.inside)]
    if compiling and reported > max(readings, default=0):  # perhaps as one term of a mean
        return _misplaced(key, phase, min(compiling, key=lambda i: len(i.inside)))
    if not own and (is_profiled or all(interval.inside for interval in intervals)):
        return _not_from_events(key, phase, is_profiled)
    if not readings and not has_clock:
        return _misplaced(key, phase, min(own or intervals, key=lambda i: len(i.inside)))
    for reading in readings:
        ratio = reported / reading
        if ratio and any(
            _matches(x, n) for x in (abs(ratio), abs(1 / ratio)) for n in range(1, 21)
        ):
            message = f"{key} is {ratio:.3g} times what your events measured for {_NAMES[phase]}."
            hint = "Report the time of one round. Check the sign and the divisor."
            return Finding(code=Code.WRONG_INTERVAL, message=message, hint=hint).at(read_at)
    return _no_events(key, f"It is not the time that your events measured for {_NAMES[phase]}.")


def _not_from_events(key: str, phase: Phase, is_profiled: bool) -> Finding:
    if not is_profiled:
        return _no_events(key, f"No two events that the call read enclose {_NAMES[phase]}.")
    finding = _no_events(key, f"No event that the call read belongs to {_NAMES[phase]}.")
    hint = "Keep the event that each enqueue returns. COPY_HOST_PTR uploads without one."
    return replace(finding, hint=hint if phase == "h2d" else _PROFILE_HINT)


def _no_events(key: str, reason: str) -> Finding:
    return Finding(
        code=Code.NO_EVENTS,
        message=f"{key} does not come from device events. {reason}",
        hint="A host clock times the launch, not the work. Let the device take the time.",
    )


def _misplaced(key: str, phase: Phase, interval: _Interval) -> Finding:
    span = f"from {mention(interval.start)} to {mention(interval.end)}"
    if interval.is_profiled and interval.start == interval.end:
        span = f"at {mention(interval.start)}"
    hint = _PROFILE_HINT if interval.is_profiled else _PLACEMENT_HINT
    other_work = interval.other_work(phase)
    work = [op for op in other_work if not isinstance(op, Compile)]
    if other_work and not work:
        return Finding(
            code=Code.TIMED_COMPILE,
            message=f"{key} includes the compiler: this line compiles a kernel inside the "
            f"interval {span}.",
            hint="A kernel is compiled when it is built, or at its first launch with each set of "
            "argument types. Make that happen before the first event.",
        ).at(other_work[0].where)
    if work:
        launched_at = {op.where for op in interval.inside if isinstance(op, Launch)}
        is_implicit = isinstance(work[0], Copy) and work[0].where in launched_at
        kinds = dict.fromkeys(_noun(op) for op in work)
        return Finding(
            code=Code.WRONG_INTERVAL,
            message=f"{key} should time only {_NAMES[phase]}, but its interval, {span}, "
            f"includes {' and '.join(kinds)}.",
            hint=hint + " A NumPy array passed to a kernel is copied there too." * is_implicit,
            related=interval.read_at,
        ).at(work[0].where)
    if interval.ms < 0:
        problem = "runs backwards: the two events are swapped"
    elif not interval.inside:
        problem = f"holds no work: {_NAMES[phase]} must be outside it, or in another stream"
    elif interval.repeats > 1:
        problem = f"holds {interval.repeats} repeats, and should be divided by as many"
    else:
        problem = f"holds only a part of {_NAMES[phase]}"
    message = f"The interval of {key}, {span}, {problem}."
    where = interval.read_at if interval.ms < 0 or interval.repeats > 1 else interval.end
    return Finding(code=Code.WRONG_INTERVAL, message=message, hint=hint).at(where)


def _noun(op: AnyOperation) -> str:
    phase = _phase_of(op)
    return {"h2d": "a copy to the device", "d2h": "a copy to the host"}.get(phase or "", "a kernel")
