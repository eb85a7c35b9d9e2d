"""Records how each case ended, and adds it all up to a Result."""

import traceback
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from msgspec import UNSET
from msgspec.structs import replace

from grader.checks import repeat
from grader.checks.assertions import costs
from grader.checks.assertions.comparison import Mismatch, WrongForm
from grader.checks.calling import doubts
from grader.checks.calling.context import GradingContext
from grader.checks.calling.run import Run
from grader.checks.diagnosis import root_cause
from grader.checks.diagnosis.difference import Difference
from grader.checks.diagnosis.wrong_answers import WrongAnswer, diagnose
from grader.checks.hidden import HiddenDetails
from grader.checks.outcomes import Blocked, Failure, Unmeasured
from grader.checks.rubric import GROUPS, Case, Rubric
from grader.course.release import Release
from grader.model.errors import GraderFault, UsageError
from grader.model.finding import (
    BOUNDS_CODES,
    REFUSAL_CODES,
    SAFETY_CODES,
    UNSET_CODES,
    Finding,
    failed_call,
)
from grader.model.result import Check, Result
from grader.model.text import plain
from grader.model.wire import arrays_in

MAX_TIMEOUTS = 2
# Where a CUDA call has failed, these are likely to be its symptoms.
_LACKS = {"wrong-result", "no-events", "no-gpu-work"}


class Scorer:
    def __init__(self, context: GradingContext, rubric: Rubric) -> None:
        self.rubric = rubric
        self.mismatch: Difference | None = None  # the wrong answer that the result tells of
        self._context = context
        self._watched: list[tuple[Finding, Case]] = []  # what the device saw
        self._judged: list[tuple[Finding, Case]] = []  # what the checks made of it
        self._wrong: dict[WrongAnswer, Case] = {}  # those that no other finding explains
        self._explanation: tuple[Finding, Case] | None = None  # of the other wrong answers
        self._hidden = HiddenDetails()
        self._runs_before = 0
        self._result: Result | None = None

    def admit(self, case: Case) -> None:
        """Raises if the case is not to be run."""
        self._runs_before = len(self._context.virtual.runs)
        self._hidden.note_start(case, lambda: self._context.virtual.printed)
        self.rubric.require_prerequisites(case)
        native = self._context.virtual.submission.native
        if native and native.toolchain.is_opaque and case.criterion.group != "results":
            message = f"Of {native.toolchain.title} code, only the results can be checked."
            raise Unmeasured("unsupported", message)
        timeouts = [other for other in self.rubric.cases.values() if other.timed_out]
        if case.needs_gpu:
            if timeouts:
                raise Blocked("Code that has timed out is not run on a real GPU.", timeouts[0])
            self._context.on_gpu()
            return
        # A hidden case must not take the points that the students' copy has shown as earned.
        timeouts = [other for other in timeouts if case.is_hidden or not other.is_hidden]
        most = MAX_TIMEOUTS * len(self._context.virtual.functions)
        if case.criterion.group != "safety" and (
            len(timeouts) >= most or any(t.criterion is case.criterion for t in timeouts)
        ):
            raise Blocked("Not run, because earlier calls timed out.", timeouts[0])

    def record(self, case: Case, error: BaseException | None) -> None:
        new = self._context.virtual.findings[len(self._watched) :]
        self._watched += [(finding, case) for finding in new]
        self._hidden.note_runs(case, self._context.virtual.runs[self._runs_before :])
        error = doubts.excused(error, self._context.virtual.submission.native, new)
        case.reason, case.share, case.message = None, 0, plain(str(error or ""))
        if error is None:
            case.status, case.share = "passed", 1
        elif isinstance(error, Blocked):
            case.status, case.cause = "blocked", error.by
        elif isinstance(error, AssertionError | pytest.fail.Exception):
            case.status = "failed"
            self._record_failure(case, error)
        elif isinstance(error, Unmeasured):
            case.status, case.reason = "unmeasured", error.reason
            if error.finding:
                self._judged.append((self._context.virtual.validated(error.finding), case))
        elif isinstance(error, pytest.skip.Exception):
            case.status, case.reason = "unmeasured", "unsupported"
        else:
            case.status, case.reason = "unmeasured", "fault"
            if not isinstance(error, GraderFault | UsageError):
                place = _place_of(error, self._context.assignment.folder)
                case.message = plain(f"The check failed at {place}: {error!r}")
            case.message += "\nThis is a fault of the grader or the machine, not of the submission."

    def result(self) -> Result:
        """Once every case has been recorded."""
        if self._result is None:
            self._context.virtual.stop()
            context, findings = self._context, self._findings()
            checks = [*self.rubric.results(), *_hidden_checks(context.assignment.release)]
            checks.sort(key=lambda check: GROUPS.index(check.group))
            self._result = Result(
                assignment=context.assignment.name,
                title=context.assignment.settings.title,
                score=round(sum(check.score for check in checks), 2),
                possible=round(sum(check.possible for check in checks), 2),
                unmeasured=round(sum(check.unmeasured for check in checks), 2),
                seed=context.seed,
                device=context.device,
                sandbox=context.sandbox.name,
                checks=checks,
                findings=findings,
                speed=context.speed,
                output=self._hidden.output(context.virtual.printed),
            )
        return self._result

    def _record_failure(self, case: Case, error: BaseException) -> None:
        if not isinstance(error, Failure):  # a plain `assert` in a check
            case.message = plain(str(error).partition("\n")[0], 300)
            return
        runner, finding = self._context.virtual, error.finding
        runs = runner.runs[self._runs_before :]
        cause = error.cause
        if not (cause or case.is_replay or isinstance(error, Mismatch)) and finding.code in _LACKS:
            cause = failed_call(item for run in runs for item in run.findings)
        if runs and isinstance(error, WrongForm):
            finding = replace(finding, message=f"For {runs[-1].call}: {finding.message}")
            finding = finding.at(runs[-1].returned_at)
        if case.is_replay:
            finding = replace(finding, message=f"On the real GPU: {finding.message}")
        if runs and isinstance(error, Mismatch):
            run = _run_of(error, runs)
            finding = replace(finding, message=f"For {run.call}: {finding.message}")
            earlier = runner.runs[: runner.runs.index(run)]
            answer = WrongAnswer(error, run, [r for r in earlier if r.function == run.function])
            if not (cause := _cause_of(error, run)):
                self._wrong[answer] = case
            elif not self._explanation:
                self._explanation = cause, case
            self.mismatch = self.mismatch or (None if case.is_secret else answer.difference)
        finding = runner.validated(finding)
        case.share, case.message = error.share, finding.message
        case.timed_out = finding.code == "timeout"
        case.cause, case.is_symptom = cause or finding, cause is not None
        if not cause:
            self._judged.append((finding, case))

    def _findings(self) -> list[Finding]:
        """What the device saw comes before its effects."""
        runner = self._context.virtual
        for function in reversed(list(runner.functions)):  # the result tells of the first
            wrong = {a: case for a, case in self._wrong.items() if a.run.function == function}
            try:
                if wrong:
                    self._diagnose(wrong)
            except Exception as error:  # such as in the assignment's known mistakes
                first = next(iter(wrong.values()))
                first.message += plain(f" The grader could not diagnose it: {error!r}", 300)
        cases = list(self.rubric.cases.values())
        advice = [*runner.submission.advice, *self._flood()]
        if not (self.mismatch or self._wrong or self._explanation):  # first make it right
            advice += costs.steady_advice(self._hidden.public(runner.runs))
        blamed = [case.cause for case in cases]
        seen = [
            *((_softened(item, blamed), case) for item, case in self._watched),
            *self._judged,
        ]
        seen = self._hidden.withheld(self._watched, seen, cases)
        seen += [(runner.validated(item), cases[0]) for item in advice]
        findings = root_cause.told(seen, cases, partial(repeat.command, self._context))
        return [replace(finding, repeat=finding.repeat or UNSET) for finding in findings]

    def _diagnose(self, wrong: dict[WrongAnswer, Case]) -> None:
        """One finding takes the place of each wrong answer's own."""
        public = [answer for answer, case in wrong.items() if not case.is_secret]
        shown, finding = diagnose(public or list(wrong))
        finding = self._context.virtual.validated(finding)
        self.mismatch = shown.difference if public else self.mismatch
        first, symptoms = wrong[shown], [case.cause for case in wrong.values()]
        first.message = finding.message
        # What only a hidden case saw cannot explain a public one.
        told = [pair for pair in self._watched if first.is_secret or not pair[1].is_secret]
        unset = [pair for pair in told if pair[0].code in UNSET_CODES]
        other = self._explanation
        if unset and finding.code == "unwritten-output":  # the same cells, seen twice
            if shown.difference.expected[shown.untouched].any():  # a kernel should have set them
                symptoms += [each for each, _ in unset]
            else:
                finding, first = unset[0]
        elif other and not shown.patterns and (first.is_secret or not other[1].is_secret):
            # A stray read of a real cell gives a wrong number, and no sign of where it came from.
            finding, first = other
        for seen in (self._watched, self._judged):
            seen[:] = [(finding, first) if pair[0] in symptoms else pair for pair in seen]
        for case in self.rubric.cases.values():
            if case.cause in symptoms:
                case.cause, case.is_symptom = finding, case.message != finding.message

    def _flood(self) -> list[Finding]:
        limit_kb = self._context.assignment.settings.limits.output_kb
        if self._context.virtual.printed_bytes <= limit_kb << 10:
            return []
        message = f"The submission printed more than {limit_kb} KB. The rest was dropped."
        hint = "A print in a kernel runs once for every thread."
        return [Finding(code="too-much-output", severity="advice", message=message, hint=hint)]


def _softened(finding: Finding, blamed: list[Finding | Case | None]) -> Finding:
    """A call that failed to no effect costs nothing, and so is only advice."""
    if finding.code not in REFUSAL_CODES:
        return finding
    places = ((item.code, item.file, item.line) for item in blamed if isinstance(item, Finding))
    is_blamed = (finding.code, finding.file, finding.line) in places
    return finding if is_blamed else replace(finding, severity="advice")


def _place_of(error: BaseException, folder: Path) -> str:
    """The last line of the assignment's own, which is the one that its author can mend."""
    frames = traceback.extract_tb(error.__traceback__)
    for frame in reversed(frames):
        if Path(frame.filename).is_relative_to(folder):
            return f"{Path(frame.filename).relative_to(folder)}:{frame.lineno}"
    return f"{frames[-1].filename}:{frames[-1].lineno}"


def _hidden_checks(release: Release | None) -> list[Check]:
    if not (release and release.hidden_points):
        return []
    check = Check(
        id="hidden",
        title="Hidden checks",
        group="results",
        status="unmeasured",
        score=0,
        possible=release.hidden_points,
        unmeasured=release.hidden_points,
        reason="hidden",
        message="These run when your work is handed in.",
    )
    return [check]


def _run_of(mismatch: Mismatch, runs: list[Run]) -> Run:
    """A check may make several calls before it compares any."""
    actual = mismatch.difference.actual
    owners = (r for r in runs if any(np.may_share_memory(a, actual) for a in arrays_in(r.value)))
    return next(owners, runs[-1])


def _cause_of(mismatch: Mismatch, run: Run) -> Finding | None:
    """An error that accounts for wrong numbers. A stray access leaves its mark on them."""
    causes = SAFETY_CODES if mismatch.has_poison else SAFETY_CODES - BOUNDS_CODES
    causes |= {"argument-mismatch"}
    unsafe = (finding for finding in run.findings if finding.code in causes)
    return failed_call(run.findings) or next(unsafe, None)
