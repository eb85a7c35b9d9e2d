"""Makes one timed call of a speed case, whichever shape the assignment has."""

from collections.abc import Callable
from functools import partial
from typing import Any

from grader.checks.calling.run import Run
from grader.checks.calling.runner import Runner
from grader.checks.calling.submission_fixture import SubmissionFixture
from grader.model.errors import UsageError
from grader.sandbox.connection import Turn

# Given a submission and a problem's arguments, it makes one call and returns its run.
Invocation = Callable[..., Run]


def timed(
    runner: Runner, call: Invocation | None, arguments: tuple[Any, ...], turn: Turn | None = None
) -> Run:
    """With no `call`, the arguments go to the assignment's first function."""
    timed_call = partial(runner.call, timed=True, turn=turn)
    run = call(SubmissionFixture(runner, timed_call), *arguments) if call else timed_call(arguments)
    if not isinstance(run, Run):
        raise UsageError("The call= of a speed case must return its run.")
    return run
