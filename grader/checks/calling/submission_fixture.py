"""What a check gets as `submission`."""

from functools import partial
from typing import Any

from grader.checks.calling.run import Run
from grader.checks.calling.runner import Runner


class SubmissionFixture:
    """It has a method for each of the student's functions."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        for name in runner.functions:
            setattr(self, name, partial(self._call, name))

    def _call(self, function: str, *arguments: Any) -> Run:
        return self._runner.call(arguments, function=function)

    def reload(self) -> None:
        """Import it afresh, so that the next call is a first call and compiles its kernels."""
        self._runner.reload()
