"""Times a submission and the reference alternately on the same card."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from grader.checks import speed_marks
from grader.checks.outcomes import Failure, Unmeasured
from grader.checks.run import Run
from grader.checks.runner import Runner
from grader.checks.speed_marks import Scale
from grader.course.assignment import SpeedSettings
from grader.model.errors import GraderFault, UsageError
from grader.model.finding import Finding
from grader.model.result import Speed
from grader.model.trace import Copy, Trace

if TYPE_CHECKING:
    from grader.checks.bench import Bench

MAX_PAIRS = 15
BUDGET_SECONDS = 20
ATTEMPTS = 2
WARM_UP_SIZE = 8

Problem = Callable[[np.random.Generator, int], tuple[Any, ...]]


class Measurement(NamedTuple):
    scale: Scale
    ratio: float


class Extras(NamedTuple):
    """What the assignment says for the report's figures. No mark depends on it."""

    flops: float
    nbytes: float
    dtype: DTypeLike
    sizes: Sequence[int]
    size_label: str


@dataclass
class Timing:
    """A speed case. It is measured once, by the first assertion that needs it."""

    bench: "Bench"
    problem: Problem
    size: int
    verify: Callable[[Run], None]
    clock: Callable[[Run], float] | None
    extras: Extras
    # The student's and the reference's time in kernels, for each pair.
    kernel_pairs: list[tuple[float, float]] = field(default_factory=list)
    speed: Speed | None = None

    @cached_property
    def good(self) -> Runner:
        return self.bench.reference(self._settings.good, "gpu")

    @cached_property
    def measurement(self) -> Measurement:
        settings, reference = self._settings, self.good
        reference.start()
        rng = self.bench.rng("speed")
        cpu_ms = self._cpu_ms(rng)
        # A warm-up. The reference goes first, so a card too small for the case fails on it.
        self._pair(reference, rng, turn=0)
        for _ in range(ATTEMPTS):
            pairs: list[tuple[float, float]] = []
            due = time.monotonic() + BUDGET_SECONDS
            while True:
                pairs.append(self._pair(reference, rng, turn=len(pairs)))
                ratios, scale = speed_marks.summarise(pairs, cpu_ms, settings.minimum)
                is_late = len(pairs) >= speed_marks.MIN_PAIRS and time.monotonic() > due
                if speed_marks.is_settled(ratios, scale) or len(pairs) == MAX_PAIRS or is_late:
                    break
            # A time on the border between two marks never settles, and either mark is fair.
            if speed_marks.is_settled(ratios, scale, slack=1):
                return self._conclude(scale, statistics.median(ratios), len(pairs))
        raise Unmeasured("noise", "The timings did not settle. Is something else using the GPU?")

    @property
    def _settings(self) -> SpeedSettings:
        settings = self.bench.assignment.settings.speed
        if settings is None:
            raise UsageError("A speed check needs a [speed] table in assignment.toml.")
        return settings

    def _conclude(self, scale: Scale, ratio: float, pairs: int) -> Measurement:
        if ratio * self._settings.plausible < 1:
            raise _suspicious(f"The time is {1 / ratio:,.0f} times shorter than the reference's.")
        self.speed = self.bench.speed = Speed(
            cpu_ms=scale.cpu_ms,
            reference_ms=scale.reference_ms,
            student_ms=scale.reference_ms * ratio,
            minimum_speedup=scale.minimum,
            pairs=pairs,
        )
        return Measurement(scale, ratio)

    def _cpu_ms(self, rng: np.random.Generator) -> float:
        baseline = self.bench.reference("cpu", "cpu")
        with closing(baseline), _never_the_students("The CPU reference failed"):
            baseline.call(self.problem(rng, WARM_UP_SIZE), timed=True)
            return baseline.call(self.problem(rng, self.size), timed=True).call_ms

    def _pair(self, reference: Runner, rng: np.random.Generator, turn: int) -> tuple[float, float]:
        """The student's and the reference's milliseconds on one new input."""
        arguments, student = self.problem(rng, self.size), self.bench.on_gpu()
        # They take turns to go first, and are checked only afterwards: whoever follows the
        # checking shares the machine with the threads that it leaves spinning.
        early = student.call(arguments, timed=True) if turn % 2 else None
        with _never_the_students("The reference failed on this GPU"):
            reference_run = reference.call(arguments, timed=True)
        student_run = early or student.call(arguments, timed=True)
        with _never_the_students("The reference failed on this GPU"):
            reference_ms = self.time(reference_run)
        student_ms = self.time(student_run)
        self.kernel_pairs.append(
            (self.kernel_ms(student_run, student_ms), self.kernel_ms(reference_run, reference_ms))
        )
        return student_ms, reference_ms

    def kernel_ms(self, run: Run, timed_ms: float) -> float:
        """The kernels' part of a run's time."""
        return timed_ms if self.clock else busy_ms(run.trace)

    def time(self, run: Run) -> float:
        self.verify(run)
        if not run.trace.launches:
            raise Failure(Finding(code="no-gpu-work", message="The timed call launched no kernel."))
        kernels_ms = busy_ms(run.trace)
        if not 0 < kernels_ms <= 1.05 * run.call_ms <= 1.1 * run.round_trip_ms:
            raise _suspicious("The profiler, the worker's clock and the grader's clock disagree.")
        if self.clock:
            return self.clock(run)
        if self._settings.timed == "kernels and driver":
            return busy_ms(run.trace, with_driver=True)
        return kernels_ms if self._settings.timed == "kernels" else run.call_ms


class Stopwatch:
    """The `stopwatch` fixture."""

    def __init__(self, bench: "Bench") -> None:
        self.cases: list[Timing] = []
        self._bench = bench

    def case(
        self,
        problem: Problem,
        *,
        size: int,
        verify: Callable[[Run], None],
        clock: Callable[[Run], float] | None = None,
        flops: float = 0,
        nbytes: float = 0,
        dtype: DTypeLike = np.float32,
        sizes: Sequence[int] = (),
        size_label: str = "size",
    ) -> Timing:
        """`problem(rng, size)` makes new arguments for each call, and `verify` checks each run.

        `clock` gives a run's milliseconds, where `timed` in assignment.toml does not say enough.
        The rest is for the report. A roofline needs the `flops` in `dtype` and the `nbytes` of
        memory traffic that the problem takes at `size`. `sizes` are smaller ones to time as well.
        """
        extras = Extras(flops, nbytes, dtype, sizes, size_label)
        self.cases.append(Timing(self._bench, problem, size, verify, clock, extras))
        return self.cases[-1]


def busy_ms(trace: Trace, *, with_driver: bool = False) -> float:
    """For how long a kernel was running on any stream, or perhaps a copy of the driver's own."""
    copies = [
        op for op in trace.operations if with_driver and isinstance(op, Copy) and op.by_driver
    ]
    total = reached = 0.0
    for work in sorted([*trace.launches, *copies], key=attrgetter("start_ms")):
        total += max(work.end_ms - max(work.start_ms, reached), 0)
        reached = max(reached, work.end_ms)
    return total


def _suspicious(detail: str) -> Unmeasured:
    finding = Finding(code="suspicious-time", severity="advice", message=detail)
    return Unmeasured("suspicious", f"{detail} Staff should look at this.", finding)


@contextmanager
def _never_the_students(what: str) -> Iterator[None]:
    try:
        yield
    except AssertionError as error:
        raise GraderFault(f"{what}: {error}") from error
