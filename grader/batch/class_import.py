"""Copies an export into a batch's folder, beside what earlier runs have put there.

Each student's files are stored as one zip, whose hash says whether a stored result still applies.
Work that a later export replaces, or leaves out, is kept.
"""

import os
import posixpath
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from grader.batch import documents, file_bundle, other_attempts
from grader.batch.folder import POLICY, REPLACED, ROSTER, BatchFolder, Row
from grader.batch.gradebook import policy
from grader.batch.gradebook.roster import with_roster
from grader.checks.calling.context import new_seed
from grader.course import lookup
from grader.course.assignment import Assignment
from grader.course.integrity import RELEASED
from grader.intake.exports.chosen_attempt import ChosenAttempt
from grader.intake.exports.named_files import NamedFiles
from grader.intake.exports.reader import open_export
from grader.model.atomic_write import write_atomically
from grader.model.batch import Entry, Manifest, Part
from grader.model.errors import UsageError
from grader.model.text import plain

_KEPT = "Not in the latest export. Kept from an earlier run."
REPLACES = "Replaces work that scored"


@dataclass(frozen=True)
class ClassFiles:
    """The inputs of `grade batch`. What is not given is taken from the folder's last run."""

    source: Path
    roster: Path | None = None
    policy: Path | None = None
    deadline: datetime | None = None


def import_class(
    folder: BatchFolder, assignment: Assignment, course: bytes, given: ClassFiles, seed: int | None
) -> Manifest:
    earlier = folder.manifest() if folder.manifest_file.exists() else None
    if earlier:
        _require_same_batch(folder, earlier, assignment, seed)
    roster = given.roster or folder.remembered(ROSTER)
    if given.deadline and given.policy:
        raise UsageError("Give --deadline or --policy, not both. A policy holds a deadline.")
    policy_file = given.policy or folder.remembered(POLICY)
    deadline = given.deadline or (earlier.deadline if earlier and not given.policy else None)
    if os.path.isdir(given.source / RELEASED):
        raise UsageError(
            f"{given.source} is one student's repository. Give the folder of them all."
        )
    if roster:
        with_roster([], roster)  # a mistake in it should not have to wait for the export
    hidden = (folder.path, *assignment.secrets)
    opened = partial(
        open_export,
        given.source,
        assignment.settings.file,
        hidden=hidden,
        named=_named_files(assignment),
    )
    class_policy = policy.of_batch(policy_file, deadline)
    known: dict[str, Entry] = {}
    if roster and class_policy.students:  # an extension may go by an id that only the roster has
        with opened(lambda entry: None) as export:
            listed = with_roster([each.entry for each in export.attempts], roster, export.kind)
        known = {entry.id: entry for entry in listed}

    def cutoff(entry: Entry) -> datetime | None:
        return class_policy.cutoff(known.get(entry.id, entry))

    with opened(cutoff, other_work=_other_work(assignment)) as export:
        if earlier and earlier.source != export.kind:
            raise UsageError(
                f"{folder.path} holds a batch from {earlier.source}, and this is from "
                f"{export.kind}. Their ids could clash: give another --out."
            )
        before = {entry.id: entry for entry in earlier.entries} if earlier else {}
        entries = []
        for chosen in export.attempts:
            entry, old = chosen.entry, before.get(chosen.entry.id)
            rules = class_policy.rules_of(known.get(entry.id, entry))
            others = other_attempts.in_export(chosen, class_policy, rules, export.kind)
            entry.lists_all = class_policy.attempt == "best"
            old_row = folder.row(earlier, old) if earlier and old else None
            _import(folder, chosen, others, old_row, export.kind)
            entries.append(entry)
    entries += _kept(folder, earlier.entries if earlier else [], entries)
    entries = with_roster(entries, roster, export.kind) if roster else entries
    for entry in entries:
        entry.notes = list(dict.fromkeys(entry.notes))
        entry.late = class_policy.is_late(entry)
        for other in entry.others:
            as_latest = replace(entry, submitted_at=other.submitted_at, late=other.late)
            other.late = class_policy.is_late(as_latest)
    for path, name in ((given.roster, ROSTER), (given.policy, POLICY)):
        if path:
            write_atomically(folder.given(name), path.read_bytes())
    is_same = earlier and earlier.assignment_hash == file_bundle.sha256(course)
    return Manifest(
        assignment=assignment.name,
        title=assignment.settings.title,
        is_built_in=_is_built_in(assignment),
        possible=earlier.possible if earlier and is_same else 0,
        assignment_hash=file_bundle.sha256(course),
        seed=earlier.seed if earlier else new_seed() if seed is None else seed,
        source=export.kind,
        deadline=class_policy.deadline if deadline else None,
        entries=entries,
        strays=export.strays,
        manual=_parts(assignment) or msgspec.UNSET,
    )


def _import(
    folder: BatchFolder,
    chosen: ChosenAttempt,
    others: list[ChosenAttempt],
    old: Row | None,
    source: str,
) -> None:
    for other in others:
        content = _read(folder, other)
        _store(folder.submission_file(other.entry), content)
        chosen.entry.others.append(other.entry)
    content = _read(folder, chosen)
    if old:
        _keep_replaced(folder, old, chosen.entry, source)
        other_attempts.remember(folder, chosen, old.entry, source)
    _store(folder.submission_file(chosen.entry), content)


def _parts(assignment: Assignment) -> dict[str, Part]:
    return {
        name: Part(title=part.title, points=part.points, files=part.files)
        for name, part in assignment.settings.manual.items()
    }


def _named_files(assignment: Assignment) -> NamedFiles:
    """A name may be asked for both as code and as a file for staff to read."""
    for_staff = Counter(name for part in assignment.settings.manual.values() for name in part.files)
    return NamedFiles(tuple(Counter(assignment.named_files) - for_staff), tuple(for_staff))


def _require_same_batch(
    folder: BatchFolder, earlier: Manifest, assignment: Assignment, seed: int | None
) -> None:
    if earlier.assignment != assignment.name:
        raise UsageError(
            f"{folder.path} holds a batch of {earlier.assignment}. Give another --out."
        )
    if earlier.is_built_in not in (msgspec.UNSET, _is_built_in(assignment)):
        whose = "the built-in" if earlier.is_built_in else "your own course's"
        raise UsageError(
            f"{folder.path} holds a batch of {whose} {assignment.name}, and this is the other. "
            "Run it from the same folder as before, or give --course, or another --out."
        )
    if seed not in (None, earlier.seed):
        raise UsageError(
            f"{folder.path} holds a batch with the seed {earlier.seed}, and a batch has one seed. "
            "Leave out --seed, or give another --out."
        )


def _is_built_in(assignment: Assignment) -> bool:
    return assignment.course == lookup.builtin_course()


def _other_work(assignment: Assignment) -> set[str]:
    names = set(lookup.names_in(assignment.course))
    for name in list(names):
        with suppress(UsageError):  # one that is still being written
            names.add(posixpath.basename(lookup.find(name, assignment.course).settings.file))
    own = (assignment.settings.file, *assignment.named_files)
    return names - {assignment.name, *(part for name in own for part in name.split("/"))}


def _read(folder: BatchFolder, chosen: ChosenAttempt) -> bytes | None:
    """Its files as a zip. Sets the entry's hash, or else its refusal, and keeps its documents."""
    documents.store(folder, chosen)
    try:
        content = file_bundle.pack(chosen.read())
    except UsageError as error:
        chosen.entry.refusal = plain(str(error), 500)
        return None
    chosen.entry.submission = file_bundle.sha256(content)
    return content


def _store(path: Path, content: bytes | None) -> None:
    if content and not (path.exists() and path.read_bytes() == content):
        write_atomically(path, content)


def _keep_replaced(folder: BatchFolder, old: Row, new: Entry, source: str) -> None:
    """Saves the old work and its result, since the new may come from the wrong export."""
    new.notes += [note for note in old.entry.notes if note.startswith(REPLACES)]
    if old.entry.others:  # the report may be of one of them
        folder.report_file(new).unlink(missing_ok=True)
    if not old.entry.submission or other_attempts.is_same(old.entry, new, source):
        return
    path, kept = folder.submission_file(new), folder.replaced_file(old.entry, ".zip")
    if path.exists() and file_bundle.sha256(content := path.read_bytes()) == old.entry.submission:
        _store(kept, content)
    if old.result:
        _store(folder.replaced_file(old.entry, ".json"), old.result.to_json())
    if old.result and old.entry.submission != new.submission:
        new.notes.append(
            f"{REPLACES} {old.result.score:g}, which is kept as {REPLACED}/{kept.stem}."
        )


def _kept(folder: BatchFolder, earlier: list[Entry], present: list[Entry]) -> list[Entry]:
    """Earlier entries that this export lacks. It may hold only the late work."""
    ids = {entry.id.casefold() for entry in present}
    kept = [e for e in earlier if e.has_work and e.id.casefold() not in ids]
    for entry in kept:
        entry.notes.append(_KEPT)
        entry.late = None if entry.submitted_at else entry.late  # the deadline may have changed
        if entry.submission and (path := folder.submission_file(entry)).exists():
            entry.submission = file_bundle.sha256(path.read_bytes())
        elif entry.submission and not folder.result_file(entry).exists():
            entry.submission, entry.refusal = "", f"{path.name} has been removed from the batch."
    return kept
