"""Why code is slow: the causes in a forecast's profile, with what mending each would gain."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from grader.model.card import Card
from grader.model.codes import Code
from grader.model.finding import Finding
from grader.model.forecast import (
    LEAST_GAIN,
    Bound,
    Cause,
    Forecast,
    Gain,
    Profile,
    ReferenceForecast,
    Saving,
)

MOST_CAUSES = 3
_LEAST_SCRIPT_MS = 0.02  # quicker kernels are a trial of the answer, and not of the speed
# Nine in ten measured times lie within this factor of their forecast.
_SPREAD, _UNCHECKED_SPREAD = 1.6, 2


class _Words(NamedTuple):
    message: str  # with the saving's figure
    hint: str


_WORDS = {
    Cause.UNCOALESCED: _Words(
        "This line is uncoalesced: in its costliest access a warp touches {:.0f} sectors of "
        "memory, and uses little of each.",
        "Let neighbouring threads, by threadIdx.x, use neighbouring cells. For that, a block must "
        "be at least 8 threads wide.",
    ),
    Cause.NO_REUSE: _Words(
        "There is too little reuse: this line goes to memory about {:,.0f} times for each cell.",
        "Let a block load a tile into shared memory once, and use it from there; a larger tile, or "
        "several results a thread, saves more. Keep a running sum in a local variable.",
    ),
    Cause.FEW_THREADS: _Words(
        "This launch has too few blocks or threads, {:,.0f} threads in all, so most of the card "
        "stands idle.",
        "A large card needs several hundred blocks. Make more of them, with fewer threads in each "
        "or with less for each thread to do.",
    ),
    Cause.SMALL_BLOCKS: _Words(
        "The blocks of this launch are too small, at {:.0f} threads.",
        "A warp has 32 lanes, and every block takes time to start. Try 128 or 256 threads a block.",
    ),
    Cause.BIG_BLOCKS: _Words(
        "Each block of this launch takes so many registers or so much shared memory that only "
        "{:.0%} of the card's warps can run at once.",
        "Try smaller blocks or smaller tiles, or keep fewer values in each thread.",
    ),
    Cause.BANK_CONFLICTS: _Words(
        "This line has bank conflicts: its costliest access to shared memory takes a warp {:.0f} "
        "passes.",
        "Let threadIdx.x run along a row of the tile, or make each row one cell longer.",
    ),
    Cause.DIVERGENCE: _Words(
        "Warps diverge: on average only {:.0f} of their 32 lanes work at this line.",
        "Give the work to neighbouring threads, so that whole warps work or rest together.",
    ),
    Cause.FLOAT64: _Words(
        "This line computes in float64 on values that are float32.",
        "A plain 0.5 is a float64, and so is whatever it touches. Write 0.5f in C, and "
        "float32(0.5) in Numba.",
    ),
    Cause.SLOW_MATHS: _Words(
        "A division, a square root or a function such as pow or sin takes many instructions here.",
        "Write x * x for a square and rsqrt(x) for 1 / sqrt(x). Divide once, and multiply by the "
        "result. CUDA's __sinf and __cosf are quicker and less exact.",
    ),
    Cause.ATOMICS: _Words(
        "The {:,.0f} atomics of this line contend for the same cells, and so take turns.",
        "Add up within each thread, warp or block first, and make one atomic for all of it. If "
        "each block does so already, give it more of the input.",
    ),
    Cause.LOCAL_ARRAYS: _Words(
        "This local array is not kept in registers, but in device memory.",
        "It stays in registers only if it is small, and its indices are known when compiling. "
        "Would shared memory do?",
    ),
    Cause.MANY_LAUNCHES: _Words(
        "This line makes {:,.0f} small launches, and each takes time to start.",
        "Let one launch cover the whole array.",
    ),
    Cause.MANY_COPIES: _Words(
        "This line makes {:,.0f} copies.",
        "Keep the data on the device between kernels, swap pointers in place of copying, and "
        "copy in a few large pieces.",
    ),
    Cause.BUS: _Words(
        "This line uses host memory, across the bus.",
        "Copy the array to the device once, and work on it there.",
    ),
}
_PASSES = _Words(
    "There is too little reuse: each operation here writes its result to device memory, and the "
    "next reads it back.",
    "Let one kernel do several of these operations, with the values in registers or shared memory.",
)
_WAITS_FOR = {
    Bound.DRAM: "device memory",
    Bound.L2: "the L2 cache",
    Bound.L1: "L1 and shared memory",
    Bound.BUS: "the bus",
    Bound.ATOMICS: "atomics",
    Bound.LATENCY: "earlier results",
    Bound.BLOCKS: "blocks to start",
    Bound.LAUNCH: "launches to start",
}
# What the task itself may call for. Only what goes beyond the reference's counts.
_RELATIVE = (Cause.FEW_THREADS, Cause.SMALL_BLOCKS, Cause.BIG_BLOCKS, Cause.MANY_COPIES)
# The advice that the counts alone give, with the cause that says what it would gain.
_CAUSE_OF: dict[str, Cause] = {
    Code.UNCOALESCED: Cause.UNCOALESCED,
    Code.BANK_CONFLICT: Cause.BANK_CONFLICTS,
    Code.FLOAT64_ARITHMETIC: Cause.FLOAT64,
    Code.GLOBAL_ACCUMULATION: Cause.NO_REUSE,
}


def forecast_of(profile: Profile, ms: float, card: Card) -> Forecast:
    spread = _SPREAD if card.is_checked else _UNCHECKED_SPREAD
    return Forecast(
        card=card.name,
        card_title=card.title,
        is_checked=card.is_checked,
        ms=ms,
        low_ms=ms / spread,
        high_ms=ms * spread,
        profile=profile,
    )


def causes(profile: Profile, ms: float, reference: ReferenceForecast | None = None) -> list[Gain]:
    """Of `ms`, which may be the time of only some of the profile's rows. The biggest first."""
    kernel_ms = sum(row.ms for row in profile.kernels)
    rows = [*profile.kernels, *(profile.copies if ms > 1.01 * kernel_ms else ())]
    merged: dict[object, Saving] = {}
    for saving in (saving for row in rows for saving in row.savings):
        earlier = merged.get(key := (saving.cause, saving.where))
        merged[key] = replace(earlier, ms=earlier.ms + saving.ms) if earlier else saving
    gains, whole = [], max(ms, kernel_ms)
    for saving in merged.values():
        gain = whole / max(whole - saving.ms, whole / 1000)
        if reference and saving.cause in _RELATIVE:
            gain /= reference.gains.get(saving.cause, 1)
        if gain >= LEAST_GAIN and not (reference and _is_like(reference, saving.cause, profile)):
            gains.append(_gain(saving, gain))
    gains.sort(key=lambda each: -each.gain)
    return gains or list(_further_passes(profile, ms, reference))


def of_script(profile: Profile, ms: float) -> list[Gain]:
    """A kernel's gain is of the kernels' time, since a script's copies may be only its set-up."""
    of_kernels = causes(profile, kernel_ms := sum(row.ms for row in profile.kernels))
    of_copies = [each for each in causes(profile, ms) if each.cause == Cause.MANY_COPIES]
    found = of_copies + (of_kernels if kernel_ms >= _LEAST_SCRIPT_MS else [])
    return sorted(found, key=lambda each: -each.gain)


def findings(forecast: Forecast, opening: str = "") -> list[Finding]:
    """One for each cause. `opening` says how slow it is, and makes sure that there is one."""
    found = [
        Finding(
            code=Code.TOO_SLOW,
            message=f"{each.message} By the forecast, mending that would make it about "
            f"{_times(each.gain)} as fast.",
            hint=each.hint,
            cause=each.cause,
            gain=round(each.gain, 2),
        ).at(each.where)
        for each in forecast.causes[:MOST_CAUSES]
    ]
    if opening and not found and forecast.profile:
        found = list(_longest_line(forecast.profile))
    if opening and found:
        found[0] = replace(found[0], message=f"{opening} {found[0].message}")
    return found


def worth_giving(advice: Iterable[Finding], profile: Profile | None) -> list[Finding]:
    """Without that which would gain little, even on a problem that fills the card."""
    if not profile:
        return list(advice)
    worthy = profile.causes_when_full
    return [item for item in advice if item.code not in _CAUSE_OF or _CAUSE_OF[item.code] in worthy]


def with_gains(advice: list[Finding], slow: list[Finding]) -> list[Finding]:
    """Advice that names a cause at its line takes that cause's place, and its gain."""
    left, told = list(advice), []
    for finding in slow:
        place = finding.cause, finding.file, finding.line
        same = next((x for x in left if (_CAUSE_OF.get(x.code), x.file, x.line) == place), None)
        if same and finding.gain:
            left.remove(same)
            gain = (
                f"By the forecast, mending that would make it about {_times(finding.gain)} as fast."
            )
            finding = replace(
                same, message=f"{same.message} {gain}", cause=finding.cause, gain=finding.gain
            )
        told.append(finding)
    return told + left


def launched(profile: Profile) -> tuple[int, int]:
    """The blocks of the longest kernel, and all its threads."""
    main = profile.kernels[0]
    return math.prod(main.grid), math.prod(main.grid + main.block)


def _is_like(reference: ReferenceForecast, cause: Cause, profile: Profile) -> bool:
    """Whether the reference does just the same, so that it is not what sets the two apart."""
    if cause == Cause.FEW_THREADS:
        blocks, threads = launched(profile)
        is_as_wide = 2 * blocks >= reference.blocks and threads >= 0.9 * reference.threads
        return is_as_wide and cause in reference.gains
    return cause == Cause.BUS and cause in reference.gains


def _gain(saving: Saving, gain: float) -> Gain:
    is_passes = saving.cause == Cause.NO_REUSE and not saving.figure
    message, hint = _PASSES if is_passes else _WORDS[saving.cause]
    message = message.format(saving.figure)
    return Gain(cause=saving.cause, where=saving.where, gain=gain, message=message, hint=hint)


def _further_passes(
    profile: Profile, ms: float, reference: ReferenceForecast | None
) -> Iterator[Gain]:
    """No one launch is at fault, but together they move far more than the reference's."""
    nbytes = sum(row.nbytes for row in profile.kernels)
    if reference and profile.kernels and nbytes > 2 * reference.nbytes > 0:
        gain = min(nbytes / reference.nbytes, ms / reference.ms)
        main = profile.kernels[0]
        inside = [line for line in main.lines if line.where != main.where]
        where = max(inside, key=lambda line: line.ms).where if inside else main.where
        if gain >= LEAST_GAIN:
            yield _gain(Saving(cause=Cause.NO_REUSE, where=where, ms=0), gain)


def _longest_line(profile: Profile) -> Iterator[Finding]:
    lines = [(line.ms, line.where, row.bound) for row in profile.kernels for line in row.lines]
    if lines:
        ms, where, bound = max(lines, key=lambda line: line[0])
        waits_for = _WAITS_FOR.get(bound, "arithmetic")
        share = ms / (sum(row.ms for row in profile.kernels) or 1)
        yield Finding(
            code=Code.TOO_SLOW,
            message=f"No one mistake stands out. By the forecast, this line takes {share:.0%} of "
            f"the kernels' time, and its kernel waits most for {waits_for}.",
            hint="The handout says what the reference does. --out DIR shows each line's time.",
        ).at(where)


def _times(gain: float) -> str:
    return f"{gain:.1f}×" if gain < 10 else f"{float(f'{gain:.2g}'):,.0f}×"
