"""The three moments at which a checker can look: a launch, an event in a kernel, and the end."""

import pkgutil
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from grader.model.finding import Finding, Location
from grader.model.trace import Trace
from grader.vgpu.checkers.context import Context
from grader.vgpu.execution.launch import LaunchRequest
from grader.vgpu.execution.runtime.layout import Event


class Notice(NamedTuple):
    """One event in a running kernel. `Event` says what its two details are."""

    event: Event
    site: int  # the number of the student's line: see `Context.place`
    first: int
    second: int


LaunchChecker = Callable[[LaunchRequest, Location | None], Finding | None]
EventChecker = Callable[[Context, Notice], Finding | None]
EndChecker = Callable[[Trace, bool], Iterable[Finding]]

_launch_checkers: list[LaunchChecker] = []
_event_checkers: dict[Event, list[EventChecker]] = defaultdict(list)
_end_checkers: list[EndChecker] = []


def on_launch(checker: LaunchChecker) -> LaunchChecker:
    """Called before a kernel runs, with the launch's line. A DeviceError refuses the launch."""
    _launch_checkers.append(checker)
    return checker


def on_event(*events: Event) -> Callable[[EventChecker], EventChecker]:
    """Called while the thread that caused one of these events is paused."""

    def register(checker: EventChecker) -> EventChecker:
        for event in events:
            _event_checkers[event].append(checker)
        return checker

    return register


def on_end(checker: EndChecker) -> EndChecker:
    """Called with the whole trace, and with True for a whole script or False for a graded call."""
    _end_checkers.append(checker)
    return checker


@cache
def load_checkers() -> None:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")


def check_launch(request: LaunchRequest, where: Location | None) -> list[Finding]:
    return [found for checker in _launch_checkers if (found := checker(request, where))]


def check_event(context: Context, notice: Notice) -> list[Finding]:
    checkers = _event_checkers[notice.event]
    return [found for checker in checkers if (found := checker(context, notice))]


def check_end(trace: Trace, *, is_script: bool) -> list[Finding]:
    return [found for checker in _end_checkers for found in checker(trace, is_script)]
