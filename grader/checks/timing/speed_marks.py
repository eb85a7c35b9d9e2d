"""From paired times to a mark, and when to stop timing. Pure functions."""

import math
import statistics
from dataclasses import dataclass
from typing import NamedTuple

FULL_MARKS_RATIO = 1.25
REFERENCE_HEADROOM = 4
STEPS = 10  # speed points move in tenths
MIN_PAIRS = 3
_PAIRS_ON_A_BORDER = 5
_CONFIDENCE = 0.9


class Mark(NamedTuple):
    reaches_minimum: bool
    tenths: int


@dataclass(frozen=True)
class Scale:
    """The scale of marks on one machine. A ratio is the student's time over the reference's."""

    cpu_ms: float
    reference_ms: float
    asked_minimum: float

    @property
    def minimum(self) -> float:
        """Lowered where even the reference does not clear it comfortably."""
        return min(self.asked_minimum, self.speedup(1) / REFERENCE_HEADROOM)

    def speedup(self, ratio: float) -> float:
        return self.cpu_ms / (self.reference_ms * ratio)

    def tenths(self, ratio: float) -> float:
        share = math.log(self._slowest / ratio) / math.log(self._slowest / FULL_MARKS_RATIO)
        return STEPS * min(max(share, 0), 1)

    def mark(self, ratio: float) -> Mark:
        return Mark(ratio <= self._slowest, round(self.tenths(ratio)))

    @property
    def _slowest(self) -> float:
        return self.speedup(1) / self.minimum


def most_tenths(times_the_limit: float) -> int:
    """For a counted cost that is over its limit. Each doubling of it loses two tenths."""
    return max(STEPS - max(round(2 * math.log2(times_the_limit)), 1), 0)


def median_bounds(ratios: list[float]) -> tuple[float, float]:
    """A confidence interval for the median, from order statistics. With few, their range."""
    ordered, total = sorted(ratios), len(ratios)

    def misses(dropped: int) -> float:
        return 2 * sum(math.comb(total, k) for k in range(dropped + 1)) / (1 << total)

    dropped = max((n for n in range(total // 2) if misses(n) <= 1 - _CONFIDENCE), default=0)
    return ordered[dropped], ordered[-1 - dropped]


def is_settled(ratios: list[float], scale: Scale, *, slack: int = 0) -> bool:
    """Whether both ends of the interval give one verdict, and marks at most `slack` apart."""
    if len(ratios) < MIN_PAIRS:
        return False
    low, high = median_bounds(ratios)
    best, worst = scale.mark(low), scale.mark(high)
    # A time on the border between two marks never lies inside one, and either is fair.
    is_narrow = len(ratios) >= _PAIRS_ON_A_BORDER and scale.tenths(low) - scale.tenths(high) <= 1
    is_close = best.tenths - worst.tenths <= max(slack, is_narrow)
    return best.reaches_minimum == worst.reaches_minimum and is_close


def summarise(
    pairs: list[tuple[float, float]], cpu_ms: float, minimum: float
) -> tuple[list[float], Scale]:
    """The ratios of (student, reference) times, and the scale that they are judged on."""
    reference_ms = statistics.median(reference for _, reference in pairs)
    return [student / reference for student, reference in pairs], Scale(
        cpu_ms, reference_ms, minimum
    )
