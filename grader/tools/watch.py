"""Grades a submission again whenever it is saved."""

import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from grader.checks.calling.context import Options, virtual_plan
from grader.course.assignment import Assignment
from grader.intake import file_kinds, submission
from grader.model.errors import GraderFault
from grader.model.messages import OthersShare, Request, WarmUp
from grader.sandbox.workspace import Workspace

POLL_SECONDS = 0.05

State = dict[str, object]


def saves(assignment: Assignment, path: Path, options: Options) -> Generator[Workspace, None, None]:
    """Yields at once, and then after each change: a worker that has loaded the compilers.

    Each grading has a worker of its own, so nothing carries over from an earlier version.
    """
    plan = virtual_plan(assignment, path, options)
    look = partial(submission.state, path, assignment.files, assignment.secrets)
    graded = look()
    with closing(Workspace(plan)) as workspace:
        yield workspace
    while True:
        with closing(Workspace(plan)) as workspace:
            _ask(workspace, WarmUp(seconds=plan.limits.seconds))
            # Our own result, or a log of our output, is no save.
            graded |= {name: stamp for name, stamp in look().items() if file_kinds.is_data(name)}
            graded = _next_state(look, graded)
            _ask(workspace, OthersShare(seconds=plan.limits.seconds))  # finds out if it has died
            yield workspace


def _ask(workspace: Workspace, request: Request) -> None:
    with suppress(GraderFault):  # if it lasts, the grading will report it
        workspace.worker().ask(request)


def _next_state(look: Callable[[], State], graded: State) -> State:
    """Editors save in several steps, so a new state must hold for two looks."""
    before = None
    while True:
        start, state = time.monotonic(), look()
        if graded != state == before:
            return state
        before = state
        time.sleep(max(POLL_SECONDS, 4 * (time.monotonic() - start)))  # a large folder is slow
