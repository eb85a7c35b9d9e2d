"""What `grade export` does: a batch and a policy in, a gradebook out."""

import os
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType

from grader.batch.folder import OWN_NAMES, POLICY, BatchFolder
from grader.batch.gradebook import feedback, lms, plain_csv, students
from grader.batch.gradebook import policy as policies
from grader.batch.gradebook.identity import Identifier
from grader.batch.gradebook.marks import Mark, mark_class
from grader.batch.gradebook.recipients import recipients_of
from grader.batch.gradebook.sheet import Sheet, withhold_unmatched
from grader.model import text
from grader.model.atomic_write import write_atomically
from grader.model.errors import UsageError


@dataclass(frozen=True, kw_only=True)
class Request:
    to: str
    output: Path
    sheet: Path | None = None
    column: str = ""
    policy: Path | None = None
    unmeasured: str = ""
    feedback: Path | None = None


@dataclass
class Outcome:
    notes: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        left_out = ["", "Left out:", *(f"  {line}" for line in self.left_out)]
        lines = self.notes + (left_out if self.left_out else [])
        return "\n".join(text.plain(line, 500).replace("\n", " ") for line in lines)


def export(folder: BatchFolder, request: Request) -> Outcome:
    lms_module = _lms_module(request)
    manifest = folder.manifest()
    _check_outputs(folder, request)
    # The batch let in late work under its policy, which must not now go unpenalised.
    policy_file = folder.remembered(POLICY)
    policy = policies.of_batch(policy_file, manifest.deadline)
    policy = policies.load(request.policy, policy) if request.policy else policy
    table, listed = students.read(request.sheet) if request.sheet else (None, None)
    sheet = None
    if lms_module and table:
        column = lms_module.column(table, request.column, [manifest.assignment, manifest.title])
        sheet = Sheet(table, column, manifest.possible)
    recipients = recipients_of(manifest, policy, listed)
    marks = mark_class(folder, manifest, recipients, policy, request.unmeasured)
    _withhold_uncertain_zeros(marks, has_list=bool(listed))
    if sheet:
        withhold_unmatched(marks)
        sheet.fill(marks)
    content = sheet.table.to_bytes() if sheet else _as_csv(marks, manifest.possible)
    write_atomically(request.output.resolve(), content)
    outcome = _outcome(marks, request.output, sheet)
    if policy_file and not request.policy:
        outcome.notes.insert(0, f"Applied the policy that the batch was given: {policy_file}.")
    if manifest.deadline and policy.deadline == manifest.deadline:
        due = manifest.deadline.isoformat(" ", "minutes")
        outcome.notes.insert(0, f"Applied the deadline that the batch was given: {due}.")
    if policy is policies.NONE and (late := sum(bool(mark.is_late) for mark in marks)):
        outcome.notes.append(f"{late} handed in late. With no --policy, that costs nothing.")
    if lms_module and request.feedback:
        name_for = partial(lms_module.feedback_name, manifest.source)
        content, reports, left_out = feedback.archive(folder, marks, name_for)
        write_atomically(request.feedback.resolve(), content)
        outcome.notes.append(f"Wrote {text.count(reports, 'report')} to {request.feedback}.")
        outcome.left_out += left_out
    return outcome


def _lms_module(request: Request) -> ModuleType | None:
    names = lms.names()
    to = request.to.lower()
    if to not in ("csv", *names):
        raise UsageError(f"--to takes csv, {', '.join(names)}; not {request.to!r}.")
    lms_module = import_module(f"{lms.__name__}.{to}") if to in names else None
    if lms_module and not request.sheet:
        raise UsageError(f"--to {to} fills in the LMS's own sheet. Download it, and give --sheet.")
    if request.column and not lms_module:
        raise UsageError("--column is for an LMS's sheet, not for --to csv.")
    if request.feedback and not hasattr(lms_module, "feedback_name"):
        raise UsageError(f"--to {to} takes no feedback archive. The reports are in reports/.")
    return lms_module


def _check_outputs(folder: BatchFolder, request: Request) -> None:
    kept = {request.sheet: "the --sheet", request.policy: "the --policy"}
    kept |= {folder.path / name: "a part of the batch" for name in OWN_NAMES}
    for output in filter(None, (request.output, request.feedback)):
        target = Path(os.path.realpath(output))
        for path, what in kept.items():
            if path and any(_is_same(path, place) for place in (target, *target.parents)):
                raise UsageError(f"{output} is {what}. Write to another file.")
        if not target.parent.is_dir():
            raise UsageError(f"Cannot write {output}: there is no folder {output.parent}.")
        if output.exists() and not output.is_file():
            raise UsageError(f"Cannot write {output}: it is a folder or a device.")
        kept[output] = "the --output"
    if request.output.suffix.lower() in (".xlsx", ".ods"):
        raise UsageError(f"{request.output} would hold CSV. Give it the ending .csv.")


def _is_same(path: Path, other: Path) -> bool:
    both_exist = path.exists() and other.exists()
    return path.samefile(other) if both_exist else Path(os.path.realpath(path)) == other


def _withhold_uncertain_zeros(marks: list[Mark], has_list: bool) -> None:
    """Work that belongs to nobody on the list may be that of someone who seems to be missing."""
    strays = [
        mark.recipient.label
        for mark in marks
        if mark.recipient.has_handed_in
        and not (mark.is_override and mark.score is None)
        and (not mark.recipient.match.student if has_list else mark.recipient.is_off_roster)
    ]
    for mark in marks:
        if strays and mark.is_for_absence and mark.score is not None:
            mark.withhold(
                f"No zero yet, since the work of {strays[0]} may be theirs. "
                "Settle it with the policy's same_as or leave_out."
            )


def _as_csv(marks: list[Mark], possible: float) -> bytes:
    """One row a person."""
    rows: list[list[plain_csv.Cell]] = []
    for mark in marks:
        entry, person = mark.recipient.entry, mark.recipient.person
        ids = list(dict.fromkeys(Identifier.parse(each).value for each in person.ids))
        is_member = entry.is_team or len(entry.people) > 1
        own = [ids[0], person.name] if is_member and ids else [entry.id, person.name or entry.name]
        points = [mark.score, possible, mark.unmeasured]
        state = [mark.is_late, mark.status, mark.reason, mark.comment, mark.measured]
        rows.append([*own, *points, *state, entry.id if is_member else "", " ".join(ids)])
    return plain_csv.as_csv((*plain_csv.COLUMNS, "comment", "measured", "team", "ids"), rows)


def _outcome(marks: list[Mark], output: Path, sheet: Sheet | None) -> Outcome:
    graded = [mark for mark in marks if mark.score is not None]
    where = f", column {sheet.table.header[sheet.column.index]}" if sheet else ""
    notes = [f"Wrote {text.count(len(graded), 'grade')} to {output}{where}."]
    notes += sheet.notes if sheet else []
    if by_name := sum(mark.recipient.match.by_name for mark in graded):
        notes.append(f"Matched {text.count(by_name, 'student')} by name alone.")
    notes += [
        f"{mark.recipient.label}: {mark.reason} {mark.comment}".strip()
        for mark in marks
        if mark.reason and not mark.is_for_absence and not mark.is_left_out
    ]
    if absent := [mark for mark in marks if mark.is_for_absence]:
        zeros = sum(mark.score is not None for mark in absent)
        notes.append(f"{len(absent)} handed in nothing; {zeros or 'none'} of them got 0.")
    left_out = [f"{mark.recipient.label}: {mark.reason}" for mark in marks if mark.is_left_out]
    return Outcome(list(dict.fromkeys(notes)), left_out)
