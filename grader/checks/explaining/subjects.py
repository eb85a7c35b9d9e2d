"""Picks the call and the cell that an explanation is about."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.checks.calling.run import Run
from grader.checks.diagnosis.case_findings import CaseFindings
from grader.checks.diagnosis.difference import Difference, plain_cells
from grader.checks.evidence.collection import CaseRecord
from grader.model.explanation import Question, ThreadChoice, parts


@dataclass(frozen=True)
class Subject:
    run: Run
    cells: NDArray[Any] | None  # the answer, or the part of it that was compared
    difference: Difference | None = None  # if that was wrong
    has_passed: bool = False

    def has(self, cell: tuple[int, ...]) -> bool:
        if self.cells is None or len(cell) != self.cells.ndim:
            return False
        return all(index < length for index, length in zip(cell, self.cells.shape, strict=True))

    def is_judged(self, cell: tuple[int, ...]) -> bool:
        """A large case may be compared only in part."""
        assert self.difference
        judged = np.zeros(self.difference.wrong.shape, bool)
        judged[self.difference.judged] = True
        return bool(judged[cell]) and not np.isnan(self.difference.expected[cell])

    @property
    def first_wrong(self) -> tuple[int, ...] | None:
        if not self.difference:
            return None
        wrong = self.difference.wrong
        return tuple(map(int, np.unravel_index(int(wrong.argmax()), wrong.shape)))


def candidates(findings: CaseFindings, records: list[CaseRecord]) -> list[Subject]:
    """The wrong answer that the findings speak of, the other wrong ones, and then all calls.

    `records` are those of public cases.
    """
    public = {run for record in records for run in record.runs}
    answers = [answer for answer in findings.wrong_answers if answer.run in public]
    shown = findings.diagnosed
    first = findings.mismatch.call.partition("(")[0] if findings.mismatch else ""
    answers.sort(key=lambda a: (a is not shown, not first.startswith(a.run.function), a.size))
    wrong = [Subject(a.run, a.difference.actual, a.difference) for a in answers]

    def rank(pair: tuple[CaseRecord, Run]) -> tuple[bool, bool, bool, int]:
        record, run = pair
        size = sum(array.size for array in run.input_arrays)
        return not record.has_failed, record.case.criterion.group != "results", not size, size

    others = sorted(((record, run) for record in records for run in record.runs), key=rank)
    judged = {answer.run for answer in answers}
    return wrong + [
        Subject(run, _main_part(run), has_passed=_is_accepted(record))
        for record, run in others
        if run not in judged
    ]


def choose(question: Question, subjects: list[Subject]) -> Subject | None:
    """The first that has the cell and the thread, or else the first that has the cell."""
    if question.cell is not None:
        subjects = [subject for subject in subjects if subject.has(question.cell)]
    if thread := question.thread:
        subjects.sort(key=lambda subject: not _has_thread(subject.run, thread))
    return next(iter(subjects), None)


def _has_thread(run: Run, thread: ThreadChoice) -> bool:
    own = (launch for launch in run.trace.launches if not launch.by_library)
    return any(
        thread.is_of(number, launch.name) and thread.number_in(launch.grid, launch.block)
        for number, launch in enumerate(own, 1)
    )


def _is_accepted(record: CaseRecord) -> bool:
    return record.case.status == "passed" and record.case.criterion.group == "results"


def _main_part(run: Run) -> NDArray[Any] | None:
    """The first array of the answer. Of arguments that come back, the first that has changed."""
    if run.output:
        return None
    answer = parts(run.value)
    if run.callee.launch or run.returns_arguments:
        pairs = zip(answer, parts(run.arguments), strict=False)
        answer = [
            new for new, old in pairs if new.ndim and new.tobytes() != old.tobytes()
        ] or answer
    answer.sort(key=lambda part: not part.ndim)
    return np.atleast_1d(plain_cells(answer[0])) if answer else None
