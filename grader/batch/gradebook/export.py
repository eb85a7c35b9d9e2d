"""What `grade export` does: a batch and a policy in, a gradebook out."""

import os
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType

from grader.batch.folder import OWN_NAMES, POLICY, BatchFolder
from grader.batch.gradebook import feedback, lms, plain_csv, students
from grader.batch.gradebook import policy as policies
from grader.batch.gradebook.identity import Identifier
from grader.batch.gradebook.marks import (
    Mark,
    Options,
    mark_class,
    require_settled,
    withhold_uncertain_zeros,
)
from grader.batch.gradebook.recipients import recipients_of
from grader.batch.gradebook.sheet import Sheet, withhold_unmatched
from grader.batch.gradebook.term import Term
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
    term: Path | None = None


@dataclass
class Outcome:
    notes: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        left_out = ["", "Left out:", *(f"  {line}" for line in self.left_out)]
        lines = self.notes + (left_out if self.left_out else [])
        return "\n".join(text.plain(line, 500).replace("\n", " ") for line in lines)


def export(folder: BatchFolder, request: Request) -> Outcome:
    lms_module = lms_of(request)
    manifest = folder.manifest()
    term = Term(request.term) if request.term else None
    check_outputs(request, files_of(term) if term else _parts_of(folder))
    # The batch let in late work under its policy, which must not now go unpenalised.
    policy_file = folder.remembered(POLICY)
    policy = policies.of_batch(policy_file, manifest.deadline)
    policy = policies.load(request.policy, policy) if request.policy else policy
    options = Options(unmeasured=request.unmeasured)
    if term:
        policy, options = _from_term(term, folder, request)
    table, listed = students.read(request.sheet) if request.sheet else (None, None)
    sheet = None
    if lms_module and table:
        column = lms_module.column(table, request.column, [manifest.assignment, manifest.title])
        sheet = Sheet(table, column, manifest.possible)
    recipients = recipients_of(manifest, policy, listed)
    marks = mark_class(folder, manifest, recipients, policy, options)
    require_settled(marks, "give --unmeasured scale, zero or award")
    withhold_uncertain_zeros(marks, has_list=bool(listed))
    if sheet:
        withhold_unmatched(marks)
        sheet.fill(marks)
    content = sheet.table.to_bytes() if sheet else _as_csv(marks, manifest.possible)
    write_atomically(request.output.resolve(), content)
    outcome = _outcome(marks, request.output, sheet)
    if term:
        outcome.notes.insert(0, f"Applied the policy and the rules that {term.path} gives.")
    elif policy_file and not request.policy:
        outcome.notes.insert(0, f"Applied the policy that the batch was given: {policy_file}.")
    if manifest.deadline and policy.deadline == manifest.deadline:
        due = manifest.deadline.isoformat(" ", "minutes")
        outcome.notes.insert(0, f"Applied the deadline that the batch was given: {due}.")
    if policy is policies.NONE and (late := sum(bool(mark.is_late) for mark in marks)):
        outcome.notes.append(f"{late} handed in late. With no --policy, that costs nothing.")
    if request.feedback:
        name_for = partial(_feedback_name, lms_module, manifest.source)
        content, reports, left_out = feedback.archive(folder, manifest, marks, name_for)
        write_atomically(request.feedback.resolve(), content)
        outcome.notes.append(f"Wrote {text.count(reports, 'report')} to {request.feedback}.")
        outcome.left_out += left_out
    return outcome


def _from_term(
    term: Term, folder: BatchFolder, request: Request
) -> tuple[policies.Policy, Options]:
    """So that the assignment's grades are those that the term adds up."""
    if request.policy:
        raise UsageError(f"Give --policy or --term, not both. {term.path} can name the policy.")
    if request.unmeasured and term.file.unmeasured not in (None, request.unmeasured):
        raise UsageError(f"{term.path} sets unmeasured otherwise. Leave out --unmeasured.")
    options = term.options_for(batch := term.batch_in(folder))
    return batch.policy, replace(options, unmeasured=options.unmeasured or request.unmeasured)


def _feedback_name(lms_module: ModuleType | None, source: str, mark: Mark) -> str:
    """Where an LMS takes no archive, staff hand the reports out by id."""
    entry, student = mark.recipient.entry, mark.recipient.match.student
    if lms_module and student and hasattr(lms_module, "feedback_name"):
        return str(lms_module.feedback_name(source, entry, student))
    return f"{entry.id}.html"


def lms_of(request: Request) -> ModuleType | None:
    names = lms.names()
    to = request.to.lower()
    if to not in ("csv", *names):
        raise UsageError(f"--to takes csv, {', '.join(names)}; not {request.to!r}.")
    lms_module = import_module(f"{lms.__name__}.{to}") if to in names else None
    if lms_module and not request.sheet:
        raise UsageError(f"--to {to} fills in the LMS's own sheet. Download it, and give --sheet.")
    if request.column and not lms_module:
        raise UsageError("--column is for an LMS's sheet, not for --to csv.")
    return lms_module


def files_of(term: Term) -> dict[Path | None, str]:
    files: dict[Path | None, str] = {
        term.path: "the term's file",
        term.roster_file: "the term's roster",
    }
    for batch in term.batches:
        files |= {batch.policy_file: "a policy of the term"} | _parts_of(batch.folder)
    return files


def _parts_of(folder: BatchFolder) -> dict[Path | None, str]:
    return {folder.path / name: "a part of the batch" for name in OWN_NAMES}


def check_outputs(request: Request, inputs: dict[Path | None, str]) -> None:
    """`inputs` says what each is."""
    kept = inputs | {request.sheet: "the --sheet", request.policy: "the --policy"}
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
