"""Assertions on speed. With no GPU they judge a forecast."""

from contextlib import suppress
from dataclasses import KW_ONLY, dataclass

from msgspec.structs import replace

from grader.checks.assertions import costs
from grader.checks.calling.run import Run
from grader.checks.diagnosis import slowness
from grader.checks.outcomes import Failure, Unmeasured
from grader.checks.timing.speed_marks import FULL_MARKS_RATIO, STEPS, Scale, most_tenths
from grader.checks.timing.stopwatch import Timing
from grader.model.codes import Code
from grader.model.finding import Finding

_HINT = (
    "Look for copies that could be left out, and see whether neighbouring threads "
    "read neighbouring cells. The handout says what the reference does."
)


def assert_minimum_speedup(timing: Timing) -> None:
    """The submission beats the CPU reference by the assignment's minimum."""
    __tracebackhide__ = True
    scale, ratio, has_reference = timing.measurement
    if not scale.mark(ratio).reaches_minimum:
        if not has_reference:  # which might have lowered the minimum
            raise _no_reference(scale, ratio)
        what = "card" if timing.context.forecasts_speed else "machine"
        lowered = f" (lowered for this {what})" if scale.minimum < scale.asked_minimum else ""
        message = (
            f"{_yours(timing)} and one CPU core "
            f"{_ms(timing, scale.cpu_ms)}. That is a speedup of {scale.speedup(ratio):.2f}×, "
            f"and the minimum is {scale.minimum:.3g}×{lowered}."
        )
        raise _too_slow(timing, message)


@dataclass(frozen=True)
class CostLimit:
    """What `assert_cost` would check of a run on the virtual GPU."""

    run: Run
    measure: str
    _: KW_ONLY
    at_most: float
    per: costs.Per = "call"


def assert_near_reference(timing: Timing, *, within: CostLimit | None = None) -> None:
    """Full points close to the reference's time, falling to none at the minimum speedup.

    A cache or a driver may hide a wasteful kernel. So a cost over the limit bounds the points,
    but not under directives, where the compiler lays out the kernel.
    """
    __tracebackhide__ = True
    scale, ratio, has_reference = timing.measurement
    if not has_reference:
        raise _no_reference(scale, ratio)
    tenths = scale.mark(ratio).tenths
    failure = None
    if tenths < STEPS:
        is_recorded = not (timing.good or timing.context.forecasts_speed)
        times = f"{ratio:.{3 if ratio < 2 else 2}g}" if ratio < 10 else f"{ratio:,.0f}"
        message = (
            f"{_yours(timing)}, which is {times} times the "
            f"reference's {'recorded ' * is_recorded}{_ms(timing, scale.reference_ms)}. "
            f"Full points go up to {FULL_MARKS_RATIO} times."
        )
        failure = _too_slow(timing, message, tenths / STEPS)
    if within and any(launch.is_from_directive for launch in within.run.trace.launches):
        within = None
    if within and (over := costs.excess(within.run, within.measure, within.at_most, within.per)):
        cost, finding = over
        if (most := most_tenths(cost / within.at_most)) <= tenths:
            bound = f" Whatever the time, that allows {most / STEPS:.0%} of these points."
            causes = (
                [replace(failure.finding, severity="advice"), *failure.advice] if failure else []
            )
            failure = Failure(replace(finding, message=finding.message + bound), most / STEPS)
            failure.advice = causes
    if failure:
        raise failure


def _yours(timing: Timing) -> str:
    scale, ratio, _ = timing.measurement
    ms, context = _ms(timing, scale.reference_ms * ratio), timing.context
    if not context.forecasts_speed:
        return f"Yours takes {ms}"
    least = "at least " * context.marks_forecast
    return f"By the forecast for the {context.card.title}, yours would take {least}{ms}"


def _ms(timing: Timing, ms: float) -> str:
    digits = 2 if timing.context.forecasts_speed else 4
    return f"{float(f'{ms:.{digits}g}'):,g} ms"


def _too_slow(timing: Timing, message: str, share: float = 0) -> Failure:
    """At the line of the biggest cause. A mark that was measured stands without one too."""
    found = []
    if timing.context.can_forecast:
        with suppress(Exception):
            found = slowness.findings(timing.forecasted.forecast, message)
    launches = (launch for run in timing.context.virtual.runs[-1:] for launch in run.trace.launches)
    main = max(launches, key=lambda launch: launch.work.steps if launch.work else 0, default=None)
    plain = Finding(code=Code.TOO_SLOW, message=message, hint=_HINT).at(
        main.where if main else None
    )
    failure = Failure(found[0] if found else plain, share)
    failure.advice = [replace(finding, severity="advice") for finding in found[1:]]
    return failure


def _no_reference(scale: Scale, ratio: float) -> Unmeasured:
    return Unmeasured(
        "hardware",
        f"Yours is {scale.speedup(ratio):.3g}× as fast as one CPU core, and the minimum is "
        f"{scale.asked_minimum:.3g}×. The rest needs the course's own kind of GPU.",
    )
