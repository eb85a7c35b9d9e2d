"""Grades a submission again whenever it is saved."""

import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from grader.checks.bench import Options, virtual_plan
from grader.course.assignment import Assignment
from grader.intake import submission
from grader.model.errors import GraderFault
from grader.model.messages import WarmUp
from grader.sandbox.station import Station

POLL_SECONDS = 0.05


def saves(
    assignment: Assignment, path: Path, options: Options, output: str
) -> Generator[Station, None, None]:
    """Yields at once, and then after each change: a worker that has loaded the compilers.

    Each grading has a worker of its own, so nothing carries over from an earlier version.
    `output` names the file that a grading itself writes.
    """
    plan, graded = virtual_plan(assignment, path, options), None
    look = partial(submission.state, path, assignment.settings.file, assignment.secrets, output)
    while True:
        with closing(Station(plan)) as station:
            if graded is not None:
                with suppress(GraderFault):  # the grading will report it
                    station.worker().ask(WarmUp(seconds=plan.limits.seconds))
            graded = _next_state(look, graded)
            yield station


def _next_state(look: Callable[[], object], graded: object) -> object:
    """Editors save in several steps, so a new state must hold for two looks."""
    before = None
    while True:
        start = time.monotonic()
        state = look()
        if graded is None or graded != state == before:
            return state
        before = state
        time.sleep(max(POLL_SECONDS, 4 * (time.monotonic() - start)))  # a large folder is slow
