"""A second worker, which calls native code and skips its launches."""

from dataclasses import replace
from typing import Any

from grader.intake.submission import Submission
from grader.model.codes import Code
from grader.model.messages import Call, Load, Native
from grader.sandbox.connection import Connection
from grader.sandbox.workspace import Workspace


class SkippedLaunches:
    """It starts at its first use. The first worker's memory may still hold a launch's answer."""

    def __init__(self, submission: Submission, first: Workspace) -> None:
        self._submission = submission
        self._first = first
        self._seconds = first.plan.limits.seconds
        self._workspace: Workspace | None = None
        self._loaded: tuple[Connection, str] | None = None
        self._has_launched = False
        self._has_given_up = False

    def call(self, function: str, native: Native, arguments: tuple[Any, ...], launches: int) -> Any:
        """The value, or None if the call broke down, as it well may without its kernels."""
        # A static variable may remember a launch's answer, or that a skipped one found no device.
        afresh, self._has_launched = self._has_launched or launches > 0, launches > 0
        if self._has_given_up or not (worker := self._worker_for(function, native, afresh)):
            return None
        answer = worker.ask(Call(seconds=self._seconds, most_launches=launches), arguments)
        if answer.reply.error and answer.reply.error.code == Code.TIMEOUT:
            self._has_given_up = True  # or every case would take that long
        return answer.value

    def close(self) -> None:
        if self._workspace:
            self._workspace.close()

    def _worker_for(self, function: str, native: Native, afresh: bool) -> Connection | None:
        given = self._submission
        if not self._workspace:
            self._workspace = self._first.clone(replace(self._first.plan, scrubs_heap=True))
            self._workspace.place(given.files)
        if self._loaded and self._loaded[1] != function:  # a worker holds one library
            self._workspace.stop_worker()
        worker = self._workspace.worker()
        if afresh or self._loaded != (worker, function):
            worker.device_name()
            load = Load(seconds=self._seconds, file=given.entry, function=function, native=native)
            if worker.ask(load).reply.error:
                self._has_given_up = True
                return None
            self._loaded = worker, function
        return worker
