"""Whose marks a run changed, and why: the content of history.json.

It holds each entry's marks as the last finished run left them, so a regrade that is stopped, or
for which results/ was deleted, is still compared with those.
"""

from datetime import UTC, datetime
from typing import Literal

import msgspec

from grader.batch.folder import BatchFolder, Row
from grader.batch.gradebook.standings import standings
from grader.course.parsing import as_json, read_json
from grader.model.atomic_write import write_atomically
from grader.model.batch import Manifest
from grader.model.errors import UsageError
from grader.model.result import MANUAL, Provenance
from grader.model.text import plain

_MEASURED = "points that were open"


class CheckMarks(msgspec.Struct, frozen=True, array_like=True):
    title: str
    score: float
    possible: float
    unmeasured: float

    def __str__(self) -> str:
        open_ = f" ({self.unmeasured:g} open)" if self.unmeasured else ""
        return f"{self.score:g}/{self.possible:g}{open_}"


class Marks(msgspec.Struct, kw_only=True):
    """What the checks gave. It is empty for work that was refused."""

    submission: str = ""
    assignment: str = ""
    grader: dict[str, str] = {}
    time_scale: float = 1
    device: str = ""
    checks: dict[str, CheckMarks] = {}
    errors: list[str] = []

    def __str__(self) -> str:
        if not self.checks:
            return "no mark"
        parts = zip(
            *((c.score, c.possible, c.unmeasured) for c in self.checks.values()), strict=True
        )
        return str(CheckMarks("", *(round(sum(part), 2) for part in parts)))


class Change(msgspec.Struct, kw_only=True):
    id: str
    name: str
    before: str
    after: str
    causes: list[str]
    details: list[str]  # the checks and the findings that differ


class Regrade(msgspec.Struct, kw_only=True):
    time: datetime
    changes: list[Change]


class History(msgspec.Struct, kw_only=True):
    format: Literal[1] = 1
    marks: dict[str, Marks] = {}  # by id
    regrades: list[Regrade] = []  # the runs that changed some, the oldest first


def read(folder: BatchFolder) -> History:
    if not folder.history_file.exists():
        return History()
    try:
        return read_json(folder.history_file, History)
    except UsageError as error:
        raise UsageError(f"{error}\nDelete it to go on. No grade depends on it.") from error


def start(folder: BatchFolder, manifest: Manifest) -> None:
    """Before a run changes anything, notes the marks that no finished run has noted."""
    history = read(folder)
    for row in (standing.checked for standing in standings(folder, manifest)):
        if row.result:
            history.marks.setdefault(row.entry.id, _marks(row))
    write_atomically(folder.history_file, as_json(history))


def finish(folder: BatchFolder, manifest: Manifest) -> list[Change]:
    history, changes = read(folder), []
    regraded = {change.id for regrade in history.regrades for change in regrade.changes}
    for row in (standing.checked for standing in standings(folder, manifest)):
        before = history.marks.get(row.entry.id)
        if not (row.result or (before and row.status == "refused")):
            continue
        history.marks[row.entry.id] = after = _marks(row)
        if before and _differing(before, after):
            causes = _causes(before, after, row)
            # A first grading that is finished on a GPU is no regrade.
            if causes != [_MEASURED] or row.entry.id in regraded:
                change = Change(
                    id=row.entry.id,
                    name=row.entry.name,
                    before=str(before),
                    after=str(after),
                    causes=causes,
                    details=_details(before, after, row),
                )
                changes.append(change)
    if changes:
        now = datetime.now(UTC).replace(microsecond=0)
        history.regrades.append(Regrade(time=now, changes=changes))
    write_atomically(folder.history_file, as_json(history))
    return changes


def _marks(row: Row) -> Marks:
    if not (result := row.result) or not isinstance(made_by := result.provenance, Provenance):
        return Marks(submission=row.entry.submission)
    errors = (finding for finding in result.findings if finding.severity == "error")
    places = (f"{f.code} at {f.file}:{f.line}" if f.line else f.code for f in errors)
    return Marks(
        submission=made_by.submission,
        assignment=made_by.assignment,
        grader=made_by.versions,
        time_scale=made_by.time_scale,
        device=result.device.name,
        checks={
            check.id: CheckMarks(check.title, check.score, check.possible, check.unmeasured)
            for check in result.checks
            if check.group != MANUAL
        },
        errors=list(dict.fromkeys(plain(place, 200) for place in places)),
    )


def _differing(before: Marks, after: Marks) -> list[str]:
    """The ids of the checks. A new title changes no mark."""
    names = dict.fromkeys([*after.checks, *before.checks])
    return [name for name in names if str(before.checks.get(name)) != str(after.checks.get(name))]


def _causes(before: Marks, after: Marks, row: Row) -> list[str]:
    causes = []
    if before.submission != after.submission:
        causes.append("another attempt" if row.entry.is_other else "a new submission")
    if before.checks and after.checks:
        causes += ["changed checks"] * (before.assignment != after.assignment)
        is_new = before.grader.get("code") != after.grader.get("code")
        causes += ["a new grader"] * is_new
        if not causes and all(before.checks[n].unmeasured for n in _differing(before, after)):
            return [_MEASURED]
        causes += ["other libraries"] * (not is_new and before.grader != after.grader)
        causes += ["another time limit"] * (before.time_scale != after.time_scale)
        causes += ["another device"] * (before.device != after.device)
    return causes or ["another grading of the same work"]


def _details(before: Marks, after: Marks, row: Row) -> list[str]:
    if not (before.checks and after.checks):
        return [row.reason] if row.status == "refused" else []
    details = []
    for name in _differing(before, after):
        old, new = before.checks.get(name), after.checks.get(name)
        title = (before.checks | after.checks)[name].title
        details.append(f"{title}: {old or 'no check'} to {new or 'no check'}.")
    details += [f"New: {error}." for error in after.errors if error not in before.errors]
    return details + [f"Gone: {error}." for error in before.errors if error not in after.errors]
