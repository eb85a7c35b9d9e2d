"""Chooses the attempt that counts, and reads its files."""

import posixpath
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from grader.intake import ipynb, own_files
from grader.intake.exports.attempts import Attempt, StudentWork
from grader.intake.file_kinds import (
    could_hold_code,
    is_archive,
    is_foreign_archive,
    is_notebook,
    is_program,
    is_wanted,
)
from grader.intake.file_tree import Member
from grader.intake.submission import MAX_NESTING
from grader.model.batch import Entry
from grader.model.errors import UsageError
from grader.model.text import count, plain

ROUTINE = "Took "  # begins every note that staff need not look at
MAX_FILES = 5000
MAX_BYTES = own_files.MAX_PACKED_BYTES - (2 << 20)  # zipped again, they must still be within that
_LARGE_NOTEBOOK_BYTES = 5 << 20


@dataclass(frozen=True)
class ChosenAttempt:
    entry: Entry
    _attempt: Attempt
    _wanted_file: str

    def read(self) -> dict[str, bytes]:
        """The files that could matter. A UsageError refuses this entry only."""
        if self.entry.refusal:
            raise UsageError(self.entry.refusal)
        attempt = self._attempt
        members = _own(attempt.load() if attempt.load else attempt.files)
        wanted = [member for member in members if is_wanted(member.path, member.size)]
        files = {member.path: _without_outputs(member) for member in self._within_limits(wanted)}
        held = {name: Member(name, len(data), data.__bytes__) for name, data in files.items()}
        if not _may_hold_code(own_files.OwnFiles(held), MAX_NESTING):
            raise UsageError(_without_code(attempt.others + [member.path for member in members]))
        return files

    def _within_limits(self, members: list[Member]) -> list[Member]:
        if _size(members) > MAX_BYTES and _has(members, self._wanted_file):
            members = [member for member in members if not is_archive(member.path)]
        if _size(members) > MAX_BYTES or len(members) > MAX_FILES:
            largest = max(members, key=lambda member: member.size)
            raise UsageError(
                f"The sources, notebooks and archives are over the limit of {MAX_FILES:,} files "
                f"or {MAX_BYTES >> 20} MB. The largest is {plain(largest.path, 200)}."
            )
        return members


def _without_outputs(member: Member) -> bytes:
    """A batch copies each submission several times, so a large notebook keeps only its code."""
    content = member.read()
    with suppress(UsageError):  # grading it will say what is wrong
        if is_notebook(member.path) and member.size > _LARGE_NOTEBOOK_BYTES:
            return ipynb.of_cells(ipynb.code_cells(member.path, content))
    return content


def choose_attempt(work: StudentWork, cutoff: datetime | None, wanted_file: str) -> ChosenAttempt:
    entry, attempts = work.entry, work.attempts or [Attempt()]
    in_time = [attempt for attempt in attempts if not _is_after(attempt.time, cutoff)]
    attempt = in_time[-1] if in_time else attempts[0]
    if attempt.commit and not in_time:
        entry.submitted_at = attempt.time
        entry.refusal = f"No commit is from before the cutoff. The first is {_named(attempt)}."
        return ChosenAttempt(entry, attempt, wanted_file)
    entry.submitted_at, entry.feedback_prefix = attempt.time, attempt.feedback_prefix
    position = next(n for n, other in enumerate(attempts, 1) if other is attempt)
    if attempt.commit:
        first = _first_with_same_work(attempts[:position])
        since = f" Its work is as in {_named(first)}." if first is not attempt else ""
        entry.submitted_at = first.time
        entry.notes.append(f"{ROUTINE}{_named(attempt)}.{since}")
    elif len(attempts) > 1:
        entry.notes.append(f"{ROUTINE}{_named(attempt)}, number {position} of {len(attempts)}.")
    entry.earliest_at = attempts[0].time if position > 1 else None
    if other := _first_with_other_work(attempt, attempts[position:]):
        entry.passed_over_at = other.time
    if not in_time:
        entry.notes.append("Nothing came before the cutoff, so the first attempt was taken.")
    elif other:
        noun = "commit" if attempt.commit else "attempt"
        entry.notes.append(
            f"Left out {count(len(attempts) - position, noun)} from after the cutoff."
        )
    with_file = [other for other in attempts if _has(other.files, wanted_file)]
    if with_file and not _has(attempt.files, wanted_file):
        entry.notes.append(f"This attempt has no {wanted_file}, but {_named(with_file[-1])} has.")
    return ChosenAttempt(entry, attempt, wanted_file)


def _first_with_same_work(commits: list[Attempt]) -> Attempt:
    """Starting the next assignment, or mending a README, makes nobody late."""
    first = commits[-1]
    with suppress(UsageError):  # reading the files will refuse a damaged clone
        work = first.work and first.work()
        for earlier in reversed(commits[:-1]):
            if not (earlier.work and earlier.work() == work):
                break
            first = earlier
    return first


def _first_with_other_work(taken: Attempt, later: list[Attempt]) -> Attempt | None:
    with suppress(UsageError):
        work = taken.work and later and taken.work()
        return next((each for each in later if not each.work or each.work() != work), None)
    return later[0]


def _is_after(time: datetime | None, cutoff: datetime | None) -> bool:
    if time is None or cutoff is None:
        return False
    if time.tzinfo is None:
        return time > cutoff.replace(tzinfo=None)
    return time.timestamp() > cutoff.timestamp()


def _named(attempt: Attempt) -> str:
    what = f"commit {attempt.commit[:10]}" if attempt.commit else "the attempt"
    return f"{what} of {attempt.time.isoformat(' ', 'seconds')}" if attempt.time else what


def _has(members: list[Member], file: str) -> bool:
    return any(posixpath.basename(member.path).lower() == file.lower() for member in members)


def _size(members: list[Member]) -> int:
    return sum(member.size for member in members)


def _own(members: list[Member]) -> list[Member]:
    """The student's files, once each is known to be safe."""
    for member in members:
        if member.path.startswith("/") or ".." in member.path.split("/"):
            raise UsageError(f"{plain(member.path, 200)} points outside its folder.")
    files = [member for member in members if not member.is_folder]
    own = set(own_files.own_paths([member.path for member in files]))
    files = [member for member in files if member.path in own]
    uses = Counter(member.path for member in files)
    for member in files:
        if member.problem:
            raise UsageError(f"{plain(member.path, 200) or 'The folder'} {member.problem}.")
        if uses[member.path] > 1 and is_wanted(member.path, member.size):
            raise UsageError(f"The export has two files called {plain(member.path, 200)}.")
    return files


def _may_hold_code(files: own_files.OwnFiles, depth: int) -> bool:
    """Whatever lies too deep or behind a link is refused later, with that reason."""
    if files.out_of_reach or any(map(is_program, files)):
        return True
    return any(
        depth == 0 or _may_hold_code(own_files.of_archive(name, item), depth - 1)
        for name, item in files.items()
        if is_archive(name)
    )


def _without_code(names: list[str]) -> str:
    if not names:
        return "No files were handed in."
    names = sorted(names, key=lambda name: not could_hold_code(name))
    shown = ", ".join(plain(name, 100) for name in names[:4])
    more = f" and {len(names) - 4:,} more" if len(names) > 4 else ""
    why = " Only zips and tars are opened." if any(map(is_foreign_archive, names)) else ""
    return f"There is no program or notebook in what was handed in: {shown}{more}.{why}"
