"""A second worker, in which native code runs under ThreadSanitizer."""

from dataclasses import replace
from typing import Any

from grader.intake.submission import Submission
from grader.model.codes import Code
from grader.model.finding import Finding
from grader.model.messages import FindRaces, Native
from grader.model.text import plain
from grader.sandbox.workspace import Plan, Workspace

_PATIENCE = 2  # time limits, for each compile and for the call


class ThreadSanitiser:
    """It starts at its first use."""

    def __init__(self, submission: Submission, plan: Plan) -> None:
        self._submission = submission
        self._plan = replace(plan, device="sanitiser")
        self._workspace: Workspace | None = None

    def look(self, native: Native, arguments: tuple[Any, ...]) -> tuple[Finding | None, str]:
        """A race, or else why one might have been missed."""
        if not native.toolchain.for_races:
            return None, f"{native.toolchain.title} is not compiled for ThreadSanitizer"
        given, seconds = self._submission, self._plan.limits.seconds * _PATIENCE
        if not self._workspace:
            self._workspace = Workspace(self._plan)
            self._workspace.place(given.files)
        request = FindRaces(seconds=seconds, file=given.entry, native=native, origins=given.origins)
        answer = self._workspace.worker().ask(request, arguments)
        if answer.reply.error:
            return None, "the call broke down under ThreadSanitizer"
        races = (finding for finding in answer.reply.findings if finding.code == Code.RACE)
        return next(races, None), plain(str(answer.value or ""), 300)

    def close(self) -> None:
        if self._workspace:
            self._workspace.close()
