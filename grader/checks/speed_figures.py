"""Further timings for a report. They are taken after the marks, and change none."""

import statistics
import time
from contextlib import closing

import numpy as np

from grader.checks import baseline, peaks
from grader.checks.hardware import holding_card
from grader.checks.runner import Runner
from grader.checks.stopwatch import Lap, Timing
from grader.model.evidence import Roofline, Scaling

TUNED = "tuned"
CPU_RUNGS = ("numpy", "parallel")
REPEATS = 3
BUDGET_SECONDS = 10  # for all the sizes


def tuned(timing: Timing) -> Lap | None:
    if not timing.bench.assignment.reference(TUNED).is_dir():
        return None
    with closing(timing.bench.reference(TUNED, "gpu")) as runner:
        return _median(timing, runner, timing.trial.size)


def cpu_references(timing: Timing) -> list[str]:
    return [name for name in CPU_RUNGS if timing.bench.assignment.reference(name).is_dir()]


def cpu_ms(timing: Timing, name: str) -> float:
    return baseline.cpu_ms(timing.bench, timing.problem, timing.trial.size, name)


def roofline(timing: Timing, tuned: Lap | None) -> Roofline | None:
    extras = timing.extras
    if not (extras.flops > 0 and extras.nbytes > 0 and timing.trial.size == timing.size):
        return None
    card, precision = peaks.of_this_card(), np.dtype(extras.dtype).name
    yours, good = (
        statistics.median(lap.kernel_ms for lap in side) for side in zip(*timing.laps, strict=True)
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
    sizes = sorted(int(size) for size in timing.extras.sizes if size < timing.trial.size)
    if not sizes or not timing.good or not (speed := timing.speed):
        return None
    ms: dict[str, dict[int, float]] = {"cpu": {}, "yours": {}, "good": {}}
    rng, due = timing.bench.rng("sizes"), time.monotonic() + BUDGET_SECONDS
    with closing(timing.bench.reference("cpu", "cpu")) as cpu:
        cpu.call(timing.problem(rng, baseline.WARM_UP_SIZE), timed=True)
        for size in sizes:
            if time.monotonic() < due:
                ms["cpu"][size] = cpu.call(timing.problem(rng, size), timed=True).call_ms
                ms["yours"][size] = _median(timing, timing.bench.on_gpu(), size).ms
                ms["good"][size] = _median(timing, timing.good, size).ms
    marked = {"cpu": speed.cpu_ms, "yours": speed.student_ms, "good": speed.reference_ms}
    for name, value in marked.items():
        ms[name][timing.trial.size] = value
    return Scaling(label=timing.extras.size_label, ms=ms)


def _median(timing: Timing, runner: Runner, size: int) -> Lap:
    """After a warm-up. Every answer is checked, so that no wrong one is drawn as fast."""
    rng = timing.bench.rng(f"figures {size}")
    inputs = [timing.problem(rng, size) for _ in range(1 + REPEATS)]
    runner.start().device_name()
    with holding_card(alone=True):
        runs = [runner.call(arguments, timed=True) for arguments in inputs][1:]
    for run in runs:
        timing.verify(run)
    return Lap(*map(statistics.median, zip(*map(timing.lap, runs), strict=True)))
