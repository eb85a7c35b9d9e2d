"""Further timings for a report. They are taken after the marks, and change none."""

import statistics
import time
from contextlib import closing
from typing import NamedTuple

import numpy as np

from grader.checks import peaks
from grader.checks.runner import Runner
from grader.checks.stopwatch import WARM_UP_SIZE, Timing
from grader.model.evidence import Roofline, Scaling

TUNED = "tuned"
REPEATS = 3
BUDGET_SECONDS = 10  # for all the sizes


class Times(NamedTuple):
    ms: float
    kernel_ms: float


def tuned(timing: Timing) -> Times | None:
    if not timing.bench.assignment.reference(TUNED).is_dir():
        return None
    with closing(timing.bench.reference(TUNED, "gpu")) as runner:
        return _median(timing, runner, timing.size)


def roofline(timing: Timing, tuned: Times | None) -> Roofline | None:
    extras = timing.extras
    if not (extras.flops > 0 and extras.nbytes > 0):
        return None
    card, precision = peaks.of_this_card(), np.dtype(extras.dtype).name
    after_warm_up = zip(*timing.kernel_pairs[1:], strict=True)
    yours, good = map(statistics.median, after_warm_up)
    return Roofline(
        precision=precision,
        peak_flops=card.flops[precision],
        peak_bytes=card.nbytes,
        flops=float(extras.flops),
        nbytes=float(extras.nbytes),
        kernel_ms={"yours": yours, "good": good} | ({TUNED: tuned.kernel_ms} if tuned else {}),
    )


def scaling(timing: Timing) -> Scaling | None:
    sizes = sorted(int(size) for size in timing.extras.sizes if size < timing.size)
    if not sizes or not (speed := timing.speed):
        return None
    ms: dict[str, dict[int, float]] = {"cpu": {}, "yours": {}, "good": {}}
    rng, due = timing.bench.rng("sizes"), time.monotonic() + BUDGET_SECONDS
    with closing(timing.bench.reference("cpu", "cpu")) as cpu:
        cpu.call(timing.problem(rng, WARM_UP_SIZE), timed=True)
        for size in sizes:
            if time.monotonic() < due:
                ms["cpu"][size] = cpu.call(timing.problem(rng, size), timed=True).call_ms
                ms["yours"][size] = _median(timing, timing.bench.on_gpu(), size).ms
                ms["good"][size] = _median(timing, timing.good, size).ms
    marked = {"cpu": speed.cpu_ms, "yours": speed.student_ms, "good": speed.reference_ms}
    for name, value in marked.items():
        ms[name][timing.size] = value
    return Scaling(label=timing.extras.size_label, ms=ms)


def _median(timing: Timing, runner: Runner, size: int) -> Times:
    """After a warm-up. Every answer is checked, so that no wrong one is drawn as fast."""
    rng = timing.bench.rng(f"figures {size}")
    runs = [runner.call(timing.problem(rng, size), timed=True) for _ in range(1 + REPEATS)][1:]
    times = [timing.time(run) for run in runs]
    return Times(statistics.median(times), statistics.median(map(timing.kernel_ms, runs, times)))
