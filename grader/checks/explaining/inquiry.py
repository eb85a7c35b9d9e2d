"""Has a worker repeat one call, and makes an Explanation of what it says."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.checks.calling.context import GradingContext
from grader.checks.calling.run import Run, describe
from grader.checks.calling.runner import Runner
from grader.checks.diagnosis import last_writer
from grader.checks.diagnosis.case_findings import CaseFindings
from grader.checks.evidence.collection import CaseRecord
from grader.checks.explaining import saved_case, subjects
from grader.checks.explaining.subjects import Subject
from grader.model import poison
from grader.model.explanation import (
    Explanation,
    Follow,
    Question,
    checked_remarks,
    checked_steps,
    number_text,
)
from grader.model.text import plain

_MOST_INPUTS = 12
_WHOLE_CELLS = 16  # an input with more is shown by its ends


def explain(
    context: GradingContext, findings: CaseFindings, records: list[CaseRecord]
) -> Explanation | None:
    """None if nothing was asked and no answer was wrong. It never raises: the marks stand."""
    question = context.options.question
    is_asked = question != Question()
    if not (is_asked or findings.wrong_answers):
        return None
    explanation = Explanation(is_asked=question.wants_steps)
    try:
        known = subjects.candidates(findings, [r for r in records if not r.case.is_secret])
        subject = subjects.choose(question, known)
        if not (is_asked or (subject and subject.difference)):
            return None
        if not subject:
            explanation.notes.append(_why_none(question, known))
            return explanation
        # A worker that has seen a hidden case could have kept it, and put it into this call.
        has_secrets = any(record.case.is_secret for record in records)
        runner = context.fresh_virtual if has_secrets else lambda: context.virtual
        _describe(explanation, subject, question, context)
        if question.saves_case:
            explanation.saved = _saved(subject, context)
        if subject.difference or question.wants_steps:
            _inquire(explanation, subject, question, context, runner)
    except Exception as error:
        reason = plain(str(error).strip().rpartition("\n")[2] or type(error).__name__, 200)
        explanation.notes.append(f"The grader could not follow this call: {reason}")
    return explanation


def _saved(subject: Subject, context: GradingContext) -> str:
    try:
        return plain(saved_case.save(subject, context))
    except OSError as error:
        return plain(f"The case could not be saved as {error.filename}: {error.strerror}.")


def _why_none(question: Question, known: list[Subject]) -> str:
    shapes = [subject.cells.shape for subject in known if subject.cells is not None]
    if not known:
        return "There is nothing to explain, since no call of a public check returned."
    if not shapes:
        return (
            "What a program prints or writes has cells only where a check finds numbers wrong. "
            "--trace-thread BLOCK,THREAD follows a thread."
        )
    last = [length - 1 for length in max(shapes, key=np.prod)]
    return f"No answer has the cell {list(question.cell or ())}. The largest ends with {last}."


def _describe(
    explanation: Explanation, subject: Subject, question: Question, context: GradingContext
) -> None:
    """All that needs no worker."""
    explanation.call = plain(subject.run.call, 200)
    interface = context.virtual.functions.get(subject.run.function)
    is_declared = interface and not subject.run.callee.launch
    names = [part.name for part in interface.inputs] if interface and is_declared else []
    explanation.inputs = _inputs(subject.run, names)
    if (cell := _cell(subject, question)) is None or subject.cells is None:
        return
    found, value = subject.difference, subject.cells[cell]
    is_number = found.is_number if found else subject.cells.size == 1
    text = f"{'The answer' if is_number else f'Cell {list(cell)}'} is {_value(value)}"
    if found and subject.is_judged(cell):
        expected = found.expected[cell]
        expected = value.dtype.type(expected) if value.dtype.kind == "f" else expected
        wanted = f", and should be {number_text(expected)}"
        text += wanted if found.wrong[cell] else ", which the check accepts"
    elif subject.has_passed:
        text += ", in a case that passes"
    explanation.cell = f"{text}."


def _inquire(
    explanation: Explanation,
    subject: Subject,
    question: Question,
    context: GradingContext,
    new_runner: Callable[[], Runner],
) -> None:
    run, submission = subject.run, context.virtual.submission
    has_steps = any(launch.work and launch.work.steps for launch in run.trace.launches)
    if submission.is_opaque or not (has_steps or run.trace.transfers):
        note = "This call did nothing on the virtual GPU, so there is no thread to follow."
        explanation.notes += [note] * question.wants_steps
        return
    cell = _cell(subject, question)
    if not (question.wants_steps or last_writer.is_quick(run)):
        explanation.notes.append("This call is long, so it is followed only with --explain CELL.")
        return
    cells = subject.cells
    target = None if cell is None or cells is None else last_writer.in_answer(run, cells, cell)
    if cell is not None and not target:
        explanation.notes.append(
            "The check read this value from text or worked it out, so it cannot be followed "
            "back. --trace-thread BLOCK,THREAD follows a thread."
        )
    if not (target or question.thread):
        return
    runner = new_runner()
    followed = runner.follow(run, Follow(target, question.thread))
    explanation.origin = checked_remarks(followed.origin, submission.line)
    if followed.parameters:
        explanation.inputs = _inputs(run, followed.parameters)
    if followed.next and followed.next.thread and not question.thread:
        writer, followed = followed.next, runner.follow(run, replace(followed.next, cell=target))
        # Values may vary between calls, so all that is told comes from one.
        explanation.origin = checked_remarks(followed.origin, submission.line)
        followed.thread = followed.thread if followed.next == writer else None
    explanation.thread = followed.thread and checked_steps(followed.thread, submission.line)


def _cell(subject: Subject, question: Question) -> tuple[int, ...] | None:
    """A thread that is asked for by itself has nothing to do with the first wrong cell."""
    return question.cell or (None if question.thread else subject.first_wrong)


def _value(value: Any) -> str:
    patterns = (poison.UNSET, poison.SPOILT, poison.PENDING, poison.VARIABLE)
    is_garbage = any(poison.holds(np.array([value]), pattern).any() for pattern in patterns)
    with np.errstate(all="ignore"):  # a lone float32 has crossed as a float64
        value = (
            np.float32(value) if isinstance(value, float) and np.float32(value) == value else value
        )
    return "garbage" if is_garbage else number_text(value)


def _inputs(run: Run, names: list[str]) -> list[str]:
    if run.output:  # its call says what it was given
        return []
    texts = []
    for number, value in enumerate(run.arguments[:_MOST_INPUTS]):
        name = plain(names[number], 40) if number < len(names) else f"argument {number + 1}"
        text = describe(value)
        if isinstance(value, np.ndarray) and value.size:
            text = np.array2string(
                value,
                max_line_width=sys.maxsize,
                separator=", ",
                threshold=_WHOLE_CELLS,
                edgeitems=3 if value.ndim == 1 else 2 if value.ndim == 2 else 1,
                formatter={"float_kind": "{:.6g}".format},
                prefix=f"{name} = ",
            )
        texts.append(plain(f"{name} = {text}", 600))
    return texts
