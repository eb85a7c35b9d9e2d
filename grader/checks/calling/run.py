"""One call of a submission, as checks see it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from grader.model.finding import Finding, Location
from grader.model.messages import Disturbance, DryRun, Opaque, Reach
from grader.model.trace import Trace


@dataclass(frozen=True, eq=False)
class Run:
    function: str
    arguments: tuple[Any, ...] = field(repr=False)
    value: Any = field(repr=False)
    trace: Trace = field(repr=False)
    findings: list[Finding]
    changed_arguments: list[str]
    returned_at: Location | None
    call_ms: float  # by the worker's clock
    round_trip_ms: float  # by ours
    # Calls again with what the kernels write disturbed. Only the virtual GPU can.
    disturbed: Callable[[Disturbance], Any] | None = field(repr=False)
    # Calls with these arguments while its CPU threads are watched. Not on a GPU's worker.
    watched: "Callable[[tuple[Any, ...]], Run | None] | None" = field(default=None, repr=False)
    waited_ms: float = 0  # of the call, for a CPU core that another program had
    # For picking the cells to check, which the submission must not foresee.
    rng: np.random.Generator = field(default_factory=np.random.default_rng, repr=False)
    # Calls again with only so many launches made, where a CPU stands in. None if that fails.
    with_launches: Callable[[int], Any] | None = field(default=None, repr=False)

    # Makes a dry run with these other arguments. Only the virtual GPU can.
    dry: Callable[[DryRun, tuple[Any, ...]], Reach | None] | None = field(default=None, repr=False)
    changed_last_answer: bool = False  # the array that the call before it returned

    @property
    def call(self) -> str:
        return f"{self.function}({', '.join(map(describe, self.arguments))})"


def describe(value: Any) -> str:
    """A value in a few words, for messages."""
    if isinstance(value, np.ndarray):
        return f"{value.dtype.name}[{', '.join(map(str, value.shape))}]"
    if isinstance(value, Opaque):
        return f"a value of type {value.type_name}"
    if isinstance(value, tuple):
        return f"a list or tuple of length {len(value)}"
    if isinstance(value, dict):
        return f"a dict with the keys {', '.join(map(repr, list(value)[:6])) or '(none)'}"
    return f"{value:.4g}" if isinstance(value, float) else repr(value)[:60]
