"""Collects the findings of a grading case by case, and gives each failed case its cause.

There are two lists: what the device saw, such as a race, and what the checks made of it, such as
a wrong answer. A failure that the first explains gets no finding of its own. Wrong answers that
nothing explains wait until the end, when `merge_wrong_answers` makes one finding of them all.
"""

from collections.abc import Collection
from functools import partial

import numpy as np
from msgspec.structs import replace

from grader.checks.calling.run import Run
from grader.checks.calling.runner import Runner
from grader.checks.diagnosis import last_writer
from grader.checks.diagnosis.difference import Difference
from grader.checks.diagnosis.mismatch import Mismatch, WrongForm
from grader.checks.diagnosis.wrong_answers import WrongAnswer, diagnose, main_line
from grader.checks.outcomes import Failure, WrongOutput
from grader.checks.rubric import Case
from grader.model.causes import Symptom, cause_of_wrong_answer, root_cause
from grader.model.codes import REFUSAL_CODES, Code, row_of
from grader.model.finding import Finding
from grader.model.text import plain
from grader.model.wire import arrays_in

Seen = tuple[Finding, Case]  # with the case that showed it


class CaseFindings:
    def __init__(self, runner: Runner, cases: Collection[Case]) -> None:
        self.from_device: list[Seen] = []
        self.from_checks: list[Seen] = []
        self.mismatch: Difference | None = None  # the wrong answer that the report draws
        self.wrong_answers: list[WrongAnswer] = []  # of hidden cases too
        self.diagnosed: WrongAnswer | None = None  # the one that a finding speaks of
        self._runner = runner
        self._cases = cases
        self._unexplained: dict[WrongAnswer, Case] = {}
        self._first_explanation: Seen | None = None  # of the other wrong answers

    @property
    def has_wrong_answer(self) -> bool:
        return bool(self.mismatch or self._unexplained or self._first_explanation)

    def add_device_findings(self, case: Case) -> list[Finding]:
        """Those that are new since the last case."""
        new = self._runner.findings[len(self.from_device) :]
        self.from_device += [(finding, case) for finding in new]
        return new

    def add_failure(self, case: Case, failure: Failure, runs: list[Run]) -> None:
        """`runs` are the calls that the case made."""
        finding, cause = failure.finding, failure.cause
        is_judged = failure.ended_call or finding in self._runner.findings
        if not (is_judged or case.is_replay or isinstance(failure, Mismatch)):
            cause = root_cause(finding.code, (item for run in runs for item in run.findings))
        if runs and isinstance(failure, WrongOutput):
            run = runs[-1]
            cause = cause or cause_of_wrong_answer(Symptom.WILD_VALUES, run.findings)
            finding = replace(finding, message=f"For {run.call}: {finding.message}").at(
                main_line(run)
            )
        if runs and isinstance(failure, WrongForm):
            finding = replace(finding, message=f"For {runs[-1].call}: {finding.message}")
            finding = finding.at(runs[-1].returned_at)
        if case.is_replay:
            finding = replace(finding, message=f"On the real GPU: {finding.message}")
        if runs and isinstance(failure, Mismatch):
            run = _run_of(failure, runs)
            finding = replace(finding, message=f"For {run.call}: {finding.message}")
            cause = self._add_wrong_answer(case, failure, run)
        finding = self._runner.validated(finding)
        case.share, case.message = failure.share, finding.message
        case.timed_out = finding.code == Code.TIMEOUT
        case.cause, case.is_symptom = cause or finding, cause is not None
        if not cause:
            self.from_checks.append((finding, case))

    def merge_wrong_answers(self) -> None:
        """Once every case has run. The report draws a wrong answer of the first function."""
        called = (answer.run.function for answer in self._unexplained)
        for function in reversed(dict.fromkeys([*self._runner.functions, *called])):
            wrong = {a: case for a, case in self._unexplained.items() if a.run.function == function}
            try:
                if wrong:
                    self._merge(wrong)
            except Exception as error:  # such as in the assignment's known mistakes
                first = next(iter(wrong.values()))
                first.message += plain(f" The grader could not diagnose it: {error!r}", 300)

    def in_order(self) -> list[Seen]:
        """What the device saw comes before its effects."""
        causes = [case.cause for case in self._cases if isinstance(case.cause, Finding)]
        from_device = [(_as_it_turned_out(each, causes), case) for each, case in self.from_device]
        return from_device + self.from_checks

    def _add_wrong_answer(self, case: Case, mismatch: Mismatch, run: Run) -> Finding | None:
        """Returns its cause, if the device saw one."""
        runs = self._runner.runs
        earlier = [each for each in runs[: runs.index(run)] if each.function == run.function]
        answer = WrongAnswer(mismatch, run, earlier)
        self.wrong_answers.append(answer)
        if not (cause := cause_of_wrong_answer(mismatch.symptom, run.findings)):
            self._unexplained[answer] = case
        elif not self._first_explanation:
            self._first_explanation = cause, case
        self.mismatch = self.mismatch or (None if case.is_secret else answer.difference)
        return cause

    def _merge(self, wrong: dict[WrongAnswer, Case]) -> None:
        """One finding takes the place of each wrong answer's own."""
        public = [answer for answer, case in wrong.items() if not case.is_secret]
        ask = partial(last_writer.line_of, self._runner)
        shown, diagnosis = diagnose(public or list(wrong), ask)
        diagnosis = self._runner.validated(diagnosis)
        self.mismatch = shown.difference if public else self.mismatch
        self.diagnosed = shown if public else self.diagnosed
        first, symptoms = wrong[shown], [case.cause for case in wrong.values()]
        first.message = diagnosis.message
        # What only a hidden case saw cannot explain a public one.
        usable = [pair for pair in self.from_device if first.is_secret or not pair[1].is_secret]
        effects = [pair for pair in usable if root_cause(pair[0].code, [diagnosis])]
        if not effects:
            # A stray read of a real cell gives a wrong number, and no sign of where it came from.
            other = None if shown.patterns else self._first_explanation
            suspects = [other] if other and (first.is_secret or not other[1].is_secret) else []
            cause = _cause_among(Symptom.WILD_VALUES, suspects)
        elif shown.lacks_only_zeros:
            cause = _cause_among(Symptom.MISSING_ZEROS, effects)
        else:  # the same cells, seen twice
            cause, symptoms = None, symptoms + [finding for finding, _ in effects]
        finding, first = cause or (diagnosis, first)
        for seen in (self.from_device, self.from_checks):
            seen[:] = [(finding, first) if pair[0] in symptoms else pair for pair in seen]
        for case in self._cases:
            if case.cause in symptoms:
                case.cause, case.is_symptom = finding, case.message != finding.message


def _cause_among(symptom: Symptom, suspects: list[Seen]) -> Seen | None:
    cause = root_cause(symptom, (finding for finding, _ in suspects))
    return next((pair for pair in suspects if pair[0] is cause), None)


def _as_it_turned_out(finding: Finding, causes: list[Finding]) -> Finding:
    """A refused call that made no case fail is only advice. A suspect that did is an error."""
    places = ((cause.code, cause.file, cause.line) for cause in causes)
    if (finding.code, finding.file, finding.line) in places:
        return replace(finding, severity="error") if row_of(finding.code).is_suspect else finding
    return replace(finding, severity="advice") if finding.code in REFUSAL_CODES else finding


def _run_of(mismatch: Mismatch, runs: list[Run]) -> Run:
    """A check may make several calls before it compares any."""
    actual = mismatch.difference.actual
    owners = (r for r in runs if any(np.may_share_memory(a, actual) for a in arrays_in(r.value)))
    return next(owners, runs[-1])
