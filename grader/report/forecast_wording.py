"""The sentences about a forecast that every report shares."""

from dataclasses import dataclass

from grader.model.forecast import Bound, Forecast, KernelProfile
from grader.model.text import count, plain
from grader.report import wording

MAX_KERNELS = 3  # in the text of a grading
# Each follows "limited by".
BOUNDS = {
    Bound.DRAM: "memory bandwidth",
    Bound.L2: "L2 cache bandwidth",
    Bound.L1: "L1 and shared memory accesses",
    Bound.BUS: "the bus to the host",
    Bound.ATOMICS: "atomics taking turns",
    Bound.ISSUE: "the number of instructions",
    Bound.FLOAT32: "float32 arithmetic",
    Bound.FLOAT64: "float64 arithmetic",
    Bound.INTEGER: "integer arithmetic",
    Bound.SPECIAL: "division, roots and conversions",
    Bound.TENSOR: "the tensor cores",
    Bound.LATENCY: "waits for earlier results",
    Bound.BLOCKS: "the time to start blocks",
    Bound.LAUNCH: "the time to start a launch",
}
UNCHECKED = "Forecasts for this card have not been checked against hardware."
TIMERS = (
    "The script's own event timers read from this forecast, plus the host's usual time for each "
    "launch or copy."
)

_SAME = 1.1  # times that are closer than this factor
_UNITS = ((1000, "s"), (0.1, "ms"), (0, "µs"))  # each from so many milliseconds
_IN_MS = {"s": 1000, "ms": 1, "µs": 0.001}


@dataclass
class Kernel:
    """A kernel's launches from all lines."""

    longest: KernelProfile
    count: int = 0
    ms: float = 0
    flops: float = 0
    nbytes: float = 0

    @property
    def name(self) -> str:
        return plain(self.longest.kernel, 60).replace("\n", "\\n")


def kernels(forecast: Forecast) -> list[Kernel]:
    """The longest first."""
    found: dict[str, Kernel] = {}
    for row in sorted(forecast.profile.kernels if forecast.profile else (), key=lambda r: -r.ms):
        kernel = found.setdefault(row.kernel, Kernel(row))
        kernel.count += row.count
        kernel.ms += row.ms
        kernel.flops += row.flops
        kernel.nbytes += row.nbytes
    return sorted(found.values(), key=lambda kernel: -kernel.ms)


def copies_ms(forecast: Forecast) -> float:
    """0 where only the kernels are timed."""
    if not (profile := forecast.profile):
        return 0
    is_timed = forecast.ms > 1.01 * sum(row.ms for row in profile.kernels)
    return sum(row.ms for row in profile.copies) if is_timed else 0


def duration(ms: float, digits: int = 2) -> str:
    unit = _unit(ms)
    return f"{_rounded(ms / _IN_MS[unit], digits)} {unit}"


def span(forecast: Forecast, ms: float | None = None) -> str:
    """The range of the whole, or of a part that takes `ms`."""
    share = 1 if ms is None or not forecast.ms else ms / forecast.ms
    unit = _unit(share * forecast.high_ms)
    low, high = (
        _rounded(share * end / _IN_MS[unit]) for end in (forecast.low_ms, forecast.high_ms)
    )
    return f"{low} to {high} {unit}"


def factor(ratio: float) -> str:
    return f"{_rounded(ratio)}×"


def is_like(ms: float, other_ms: float) -> bool:
    return max(ms, other_ms) <= _SAME * min(ms, other_ms)


def against(ms: float, other_ms: float) -> str:
    """Such as "about 3× as slow"."""
    if min(ms, other_ms) <= 0 or is_like(ms, other_ms):
        return "about as fast"
    if ms > other_ms:
        return f"about {factor(ms / other_ms)} as slow"
    return f"about {factor(other_ms / ms)} as fast"


def headline(forecast: Forecast) -> str:
    return f"Forecast for the {plain(forecast.card_title, 60)}: {span(forecast)}"


def standing(forecast: Forecast) -> str:
    """What follows the headline in a grading."""
    text = "."
    if forecast.reference_ms:
        pace = against(forecast.ms, forecast.reference_ms)
        text = f", {pace} as the reference ({duration(forecast.reference_ms)})."
    return f"{text} {points(forecast)}".rstrip()


def points(forecast: Forecast) -> str:
    if forecast.points is None or forecast.possible is None:
        return ""
    if forecast.is_marked:
        return f"That earns {forecast.points:g} of the {forecast.possible:g} speed points."
    share = "all" if forecast.points == forecast.possible else f"about {expected(forecast)} of the"
    return f"Expect {share} {forecast.possible:g} speed points."


def expected(forecast: Forecast) -> str:
    """Whole points, unless they are a mark. What falls short is never rounded up to all."""
    earned, possible = forecast.points or 0, forecast.possible or 0
    is_exact = forecast.is_marked or round(earned) >= possible or earned == possible
    return f"{earned if is_exact else round(earned):g}"


def notes(forecast: Forecast) -> list[str]:
    marked = "This course marks speed from the forecast, by the fast end of its range."
    return [marked] * forecast.is_marked + [UNCHECKED] * (not forecast.is_checked)


def parts(forecast: Forecast) -> list[str]:
    """A line for each of the longest kernels, and one for the copies."""
    found = kernels(forecast)
    lines = [
        f"{kernel.name}: {span(forecast, kernel.ms)}"
        + f" in {kernel.count:,} launches" * (kernel.count > 1)
        + f", limited by {BOUNDS[kernel.longest.bound]}"
        for kernel in found[:MAX_KERNELS]
    ]
    if rest := found[MAX_KERNELS:]:
        ms = sum(kernel.ms for kernel in rest)
        lines.append(f"{count(len(rest), 'other kernel')}: {span(forecast, ms)}")
    if (ms := copies_ms(forecast)) and forecast.profile:
        nbytes = sum(row.nbytes for row in forecast.profile.copies)
        lines.append(f"copies: {span(forecast, ms)} for {wording.size(nbytes)}")
    return lines


def text(forecast: Forecast) -> str:
    """All of it, for a grading."""
    first = headline(forecast) + standing(forecast)
    return "\n".join([first, *(f"  {line}" for line in parts(forecast)), *notes(forecast)])


def _unit(ms: float) -> str:
    return next((unit for least, unit in _UNITS if ms >= least), "ms")


def _rounded(number: float, digits: int = 2) -> str:
    """More digits would claim more than a forecast knows."""
    text = f"{number:#.{digits}g}"
    return wording.figure(float(text)) if "e" in text else text.removesuffix(".")
