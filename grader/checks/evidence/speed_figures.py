"""Further timings for a report. They are taken after the marks, and change none."""

import statistics
import time
from contextlib import closing

import numpy as np

from grader.checks.calling.hardware import holding_card
from grader.checks.calling.runner import Runner
from grader.checks.timing import cpu_baseline, peaks
from grader.checks.timing.stopwatch import CallTimes, Timing
from grader.checks.timing.timed_call import timed
from grader.model.evidence import Roofline, Scaling

TUNED = "tuned"
CPU_RUNGS = ("numpy", "parallel")
REPEATS = 3
BUDGET_SECONDS = 10  # for all the sizes


def tuned(timing: Timing) -> CallTimes | None:
    if not timing.context.assignment.reference(TUNED).is_dir():
        return None
    with closing(timing.context.reference(TUNED, "gpu")) as runner:
        return _median(timing, runner, timing.paired_runs.size)


def cpu_references(timing: Timing) -> list[str]:
    return [name for name in CPU_RUNGS if timing.context.assignment.reference(name).is_dir()]


def cpu_ms(timing: Timing, name: str) -> float:
    return cpu_baseline.cpu_ms(
        timing.context, timing.problem, timing.paired_runs.size, name, timing.call
    )


def roofline(timing: Timing, tuned: CallTimes | None) -> Roofline | None:
    extras = timing.extras
    if not (extras.flops > 0 and extras.nbytes > 0 and timing.paired_runs.size == timing.size):
        return None
    card, precision = peaks.of_this_card(), np.dtype(extras.dtype).name
    yours, good = (
        statistics.median(times.kernel_ms for times in side)
        for side in zip(*timing.timed_pairs, strict=True)
    )
    return Roofline(
        precision=precision,
        peak_flops=card.flops[precision],
        peak_bytes=card.nbytes,
        flops=float(extras.flops),
        nbytes=float(extras.nbytes),
        kernel_ms={"yours": yours}
        | ({"good": good} if timing.good else {})
        | ({TUNED: tuned.kernel_ms} if tuned else {}),
    )


def scaling(timing: Timing) -> Scaling | None:
    sizes = sorted(int(size) for size in timing.extras.sizes if size < timing.paired_runs.size)
    if not sizes or not timing.good or not (speed := timing.speed):
        return None
    ms: dict[str, dict[int, float]] = {"cpu": {}, "yours": {}, "good": {}}
    rng, due = timing.context.rng("sizes"), time.monotonic() + BUDGET_SECONDS
    with closing(timing.context.reference("cpu", "cpu")) as cpu:
        timed(cpu, timing.call, timing.problem(rng, cpu_baseline.WARM_UP_SIZE))
        for size in sizes:
            if time.monotonic() < due:
                ms["cpu"][size] = timed(cpu, timing.call, timing.problem(rng, size)).call_ms
                ms["yours"][size] = _median(timing, timing.context.on_gpu(), size).ms
                ms["good"][size] = _median(timing, timing.good, size).ms
    marked = {"cpu": speed.cpu_ms, "yours": speed.student_ms, "good": speed.reference_ms}
    for name, value in marked.items():
        ms[name][timing.paired_runs.size] = value
    return Scaling(label=timing.extras.size_label, ms=ms)


def _median(timing: Timing, runner: Runner, size: int) -> CallTimes:
    """After a warm-up. Every answer is checked, so that no wrong one is drawn as fast."""
    rng = timing.context.rng(f"figures {size}")
    inputs = [timing.problem(rng, size) for _ in range(1 + REPEATS)]
    runner.start().device_name()
    with holding_card(alone=True):
        runs = [timed(runner, timing.call, arguments) for arguments in inputs][1:]
    for run in runs:
        timing.verify(run)
    return CallTimes(*map(statistics.median, zip(*map(timing.times_of, runs), strict=True)))
