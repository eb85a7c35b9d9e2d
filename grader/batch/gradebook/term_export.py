"""What `grade term` does: a term's file in, one gradebook out."""

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from grader.batch.gradebook import export, plain_csv, students, term_totals
from grader.batch.gradebook.export import Outcome, Request
from grader.batch.gradebook.lateness import NOT_ACCEPTED
from grader.batch.gradebook.marks import Mark, require_settled
from grader.batch.gradebook.recipients import Recipient, in_sheet
from grader.batch.gradebook.sheet import Sheet, withhold_unmatched
from grader.batch.gradebook.term import Member, Term
from grader.model.atomic_write import write_atomically
from grader.model.errors import UsageError
from grader.model.text import count

POSSIBLE = 100


@dataclass
class _Line:
    """One student's figures."""

    member: Member
    scores: dict[str, float]  # by assignment
    notes: dict[str, str]
    total: float | None = None
    explanation: str = ""
    is_left_out: bool = False


def export_term(path: Path, request: Request) -> Outcome:
    lms_module = export.lms_of(request)
    if request.sheet and not lms_module:
        raise UsageError("--sheet is for an LMS. A plain CSV lists the students of the roster.")
    term = Term(path)
    export.check_outputs(request, export.files_of(term))
    outcome = Outcome()
    if request.sheet:
        table, listed = students.read(request.sheet)
        members = {member.entry.id: member for member in term.members}
        found = (each for each in _recipients(term.members, listed) if each.has_handed_in)
        matched = {id(each.match.student): members[each.entry.id] for each in found}
        term.excuse(table, listed, matched)
    for batch in term.batches:
        marks = term.mark(batch)
        with term.blaming(f"assignments.{batch.name}"):
            require_settled(marks, 'set unmeasured = "scale", "zero" or "award"')
        outcome.left_out += [
            f"{mark.recipient.label}: {batch.name}: {mark.reason}"
            for mark in marks
            if mark.is_left_out and not mark.recipient.match.student
        ]
    lines = [_line(term, member) for member in term.members]
    outcome.left_out += [f"{_label(ln.member)}: {ln.explanation}" for ln in lines if ln.is_left_out]
    written, where = sum(line.total is not None for line in lines), ""
    if lms_module and request.sheet:
        sheet = Sheet(table, lms_module.column(table, request.column, [term.file.title]), POSSIBLE)
        marks = _in_sheet(lines, listed)
        sheet.fill(marks)
        content, where = table.to_bytes(), f", column {table.header[sheet.column.index]}"
        written, outcome.notes = sum(mark.score is not None for mark in marks), sheet.notes
        outcome.left_out += [f"{m.recipient.label}: {m.reason}" for m in marks if m.is_left_out]
    else:
        content = _as_csv(term, lines)
    write_atomically(request.output.resolve(), content)
    outcome.notes += dict.fromkeys(term.notes)
    over = count(len(term.batches), "assignment")
    outcome.notes.insert(
        0, f"Wrote {count(written, 'total')} of {over} to {request.output}{where}."
    )
    return outcome


def _line(term: Term, member: Member) -> _Line:
    line, percents, open_ = _Line(member, {}, {}), {}, []
    for batch in term.batches:
        name, mark = batch.name, member.marks[batch.name]
        if name in member.rules.excused:
            line.notes[name] = "Excused."
        elif mark.score is None:
            line.notes[name] = mark.reason + _advice(mark)
            open_.append(f"{name}: {line.notes[name]}")
        else:
            line.scores[name] = round(mark.score, 2)
            percents[name] = 100 * line.scores[name] / batch.manifest.possible
            steps = mark.remarks or [mark.reason]
            line.notes[name] = " ".join([*_sources(mark), *steps, mark.comment]).strip()
    if open_:
        line.explanation, line.is_left_out = " ".join(open_), True
    else:
        line.total, dropped, line.explanation = term_totals.total(term.file, percents)
        for name in dropped:
            line.notes[name] = f"{line.notes[name]} Dropped as the lowest.".strip()
    return line


def _sources(mark: Mark) -> list[str]:
    """What the checks gave and what staff gave, where the grade is not just the former."""
    entered = [(m.part.title, m.points) for m in mark.markings if m.points is not None]
    if mark.is_override or not (entered or mark.remarks):
        return []
    checks = round((mark.measured or 0) - sum(points for _, points in entered), 2)
    parts = [("Checks", checks)] * (mark.measured is not None) + entered
    return [f"{title}: {points:g}." for title, points in parts]


def _advice(mark: Mark) -> str:
    if mark.is_left_out and not mark.reason.endswith(NOT_ACCEPTED):
        return ""
    if mark.is_override:
        return " Give a score there, or list it as excused in the term's file."
    return ' Set missing = "zero", or list it as excused.'


def _label(member: Member) -> str:
    return f"{member.entry.name} ({member.entry.id})".strip()


def _as_csv(term: Term, lines: list[_Line]) -> bytes:
    columns = ["id", "name", "total"]
    columns += [f"{batch.name} (of {batch.manifest.possible:g})" for batch in term.batches]
    columns += ["slip days left"] * term.has_slip_days
    columns += ["explanation", *(f"{batch.name} note" for batch in term.batches)]
    rows = []
    for line in lines:
        entry, (least, most) = line.member.entry, line.member.days_left
        row: list[plain_csv.Cell] = [entry.id, entry.name, line.total]
        row += [line.scores.get(batch.name) for batch in term.batches]
        row += [least if least == most else None] * term.has_slip_days
        rows.append([*row, line.explanation, *(line.notes[batch.name] for batch in term.batches)])
    return plain_csv.as_csv(columns, rows)


def _recipients(members: list[Member], listed: list[students.Student]) -> list[Recipient]:
    """The roster's students are found in the sheet as the authors of a batch would be."""
    return in_sheet([replace(member.entry, submission="total") for member in members], listed)


def _in_sheet(lines: list[_Line], listed: list[students.Student]) -> list[Mark]:
    totals = {line.member.entry.id: line for line in lines if line.total is not None}
    marks = []
    for recipient in _recipients([line.member for line in lines], listed):
        if not recipient.has_handed_in:
            marks.append(Mark(recipient, "missing", None))
            marks[-1].withhold("Is in the sheet, and not on the term's roster.")
        elif line := totals.get(recipient.entry.id):
            marks.append(Mark(recipient, "graded", None, score=line.total))
    withhold_unmatched(marks, "Put an id from the sheet in the term's roster.")
    return marks
