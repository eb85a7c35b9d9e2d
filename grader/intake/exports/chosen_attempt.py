"""Chooses the attempt that counts, and reads its files."""

import posixpath
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from grader.intake import ipynb, own_files
from grader.intake.exports import named_files
from grader.intake.exports.attempts import Attempt, Context, StudentWork
from grader.intake.exports.named_files import Found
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


class Documents(NamedTuple):
    found: dict[str, Found]  # by the name that was asked for
    are_all: bool  # nothing else was handed in


@dataclass(frozen=True)
class ChosenAttempt:
    entry: Entry
    _attempts: list[Attempt]  # all of this student's
    _index: int
    _context: Context

    def read(self) -> dict[str, bytes]:
        """The files that could matter. A UsageError refuses this entry only."""
        if self.entry.refusal:
            raise UsageError(self.entry.refusal)
        attempt, named = self._attempts[self._index], self._context.named
        own = self._documents
        if own.are_all and (before := self._before):  # the report was handed in apart
            code = before.read()
            self.entry.notes.append(
                f"{_named(attempt).capitalize()} has no code, so that of an earlier one was graded."
            )
            return code
        members = _own(self._members)
        wanted = [m for m in members if is_wanted(m.path, m.size) or named.is_code(m.path)]
        wanted = self._within_limits(wanted)
        wanted = self._within_limits(
            wanted + named_files.included(wanted, _but(members, wanted), named)
        )
        files = {member.path: _without_outputs(member) for member in wanted}
        held = {name: Member(name, len(data), data.__bytes__) for name, data in files.items()}
        if not (_may_hold_code(own_files.OwnFiles(held), MAX_NESTING) or self._has_named_code()):
            raise UsageError(_without_code(attempt.others + [member.path for member in members]))
        paths = {m.path for each in own.found.values() for m in each.members}
        documents = [member for member in _but(members, wanted) if member.path in paths]
        if _fit(wanted + documents):  # a large report must not cost the code its grading
            for member in documents:
                with suppress(UsageError):  # and nor must a damaged one
                    files[member.path] = member.read()
        return files

    def documents(self) -> Documents:
        """For staff to read, even if the code is refused. An earlier attempt gives any it lacks."""
        (found, are_all), chosen = self._documents, self
        wanted = self._context.named.documents

        def is_lacking(name: str) -> bool:
            return name not in found or found[name].is_other_kind

        while (are_all or any(map(is_lacking, wanted))) and (before := chosen._before):
            chosen, earlier = before, before._documents
            for name, old in earlier.found.items():
                if name in found and found[name].is_other_kind and not old.is_other_kind:
                    found[name] = Found(found[name].members + old.members, is_guess=True)
            found, are_all = earlier.found | found, are_all and earlier.are_all
        return Documents(found, are_all)

    @property
    def times(self) -> list[datetime]:
        """Of all this student's attempts in the export."""
        return [attempt.time for attempt in self._attempts if attempt.time]

    def as_of(self, moment: datetime) -> "ChosenAttempt | None":
        """The last attempt by then, if it is an earlier one."""
        earlier = enumerate(self._attempts[: self._index])
        indices = [index for index, attempt in earlier if not _is_after(attempt.time, moment)]
        is_by_then = not _is_after(self.entry.submitted_at, moment)
        return self._other(indices[-1]) if indices and not is_by_then else None

    def earlier(self) -> Iterator["ChosenAttempt"]:
        """The latest first. Of commits with the same work, only one is given."""
        index = self._index
        while index := _first_with_same_work(self._attempts[: index + 1]):
            index -= 1
            yield self._other(index)

    def _other(self, index: int) -> "ChosenAttempt":
        entry = Entry(id=self.entry.id, is_other=True)
        _describe(entry, self._attempts, index)
        return ChosenAttempt(entry, self._attempts, index, self._context)

    @property
    def _before(self) -> "ChosenAttempt | None":
        """An upload need not repeat the files of the one before it, as a commit does."""
        is_first = not self._index or self._attempts[self._index].commit
        return None if is_first else self._other(self._index - 1)

    @cached_property
    def _members(self) -> list[Member]:
        attempt = self._attempts[self._index]
        return attempt.load() if attempt.load else attempt.files

    @property
    def _documents(self) -> Documents:
        """Not cached, since its members hold their archives open."""
        with suppress(UsageError):
            if (named := self._context.named).documents:
                members = named_files.with_archives_opened(self._members, MAX_NESTING)
                own = [member for member in members if not self._context.is_other_work(member.path)]
                found = named_files.documents(own, named)
                others = _but(members, [m for each in found.values() for m in each.members])
                opened = {m.path for m in others if _holds(m, members)}
                has_more = any(member.path not in opened for member in others)
                has_more |= any(member.problem for member in self._members)
                has_more |= any(is_program(m.path) or named.is_code(m.path) for m in members)
                has_more |= bool(self._attempts[self._index].others)
                return Documents(found, bool(found) and not has_more)
        return Documents({}, False)

    def _has_named_code(self) -> bool:
        named = self._context.named
        members = named_files.with_archives_opened(self._members, MAX_NESTING) if named.code else []
        return any(named.is_code(member.path) for member in members)

    def _within_limits(self, members: list[Member]) -> list[Member]:
        if _size(members) > MAX_BYTES and _has(members, self._context.wanted_file):
            members = [member for member in members if not is_archive(member.path)]
        if not _fit(members):
            largest = max(members, key=lambda member: member.size)
            raise UsageError(
                f"The sources, notebooks and archives are over the limit of {MAX_FILES:,} files "
                f"or {MAX_BYTES >> 20} MB. The largest is {plain(largest.path, 200)}."
            )
        return members


def _fit(members: list[Member]) -> bool:
    return _size(members) <= MAX_BYTES and len(members) <= MAX_FILES


def _but(members: list[Member], others: list[Member]) -> list[Member]:
    paths = {member.path for member in others}
    return [member for member in members if member.path not in paths]


def _holds(archive: Member, members: list[Member]) -> bool:
    return is_archive(archive.path) and any(m.path.startswith(f"{archive.path}/") for m in members)


def _without_outputs(member: Member) -> bytes:
    """A batch copies each submission several times, so a large notebook keeps only its code."""
    content = member.read()
    with suppress(UsageError):  # grading it will say what is wrong
        if is_notebook(member.path) and member.size > _LARGE_NOTEBOOK_BYTES:
            return ipynb.of_cells(ipynb.code_cells(member.path, content))
    return content


def choose_attempt(work: StudentWork, cutoff: datetime | None, context: Context) -> ChosenAttempt:
    entry, attempts, wanted_file = work.entry, work.attempts or [Attempt()], context.wanted_file
    in_time = [n for n, attempt in enumerate(attempts) if not _is_after(attempt.time, cutoff)]
    index = in_time[-1] if in_time else 0
    attempt, chosen = attempts[index], ChosenAttempt(entry, attempts, index, context)
    if attempt.commit and not in_time:
        entry.submitted_at = attempt.time
        entry.refusal = f"No commit is from before the cutoff. The first is {_named(attempt)}."
        return chosen
    has_later_work = _describe(entry, attempts, index)
    if not in_time:
        entry.notes.append("Nothing came before the cutoff, so the first attempt was taken.")
    elif has_later_work:
        noun = "commit" if attempt.commit else "attempt"
        entry.notes.append(
            f"Left out {count(len(attempts) - index - 1, noun)} from after the cutoff."
        )
    with_file = [other for other in attempts if _has(other.files, wanted_file)]
    if with_file and not _has(attempt.files, wanted_file):
        entry.notes.append(f"This attempt has no {wanted_file}, but {_named(with_file[-1])} has.")
    return chosen


def _describe(entry: Entry, attempts: list[Attempt], index: int) -> bool:
    """Gives the entry this attempt's times. Returns whether other work follows it."""
    attempt = attempts[index]
    entry.submitted_at, entry.feedback_prefix = attempt.time, attempt.feedback_prefix
    if attempt.commit:
        first = attempts[_first_with_same_work(attempts[: index + 1])]
        since = f" Its work is as in {_named(first)}." if first is not attempt else ""
        entry.submitted_at = first.time
        entry.notes.append(f"{ROUTINE}{_named(attempt)}.{since}")
    elif len(attempts) > 1:
        entry.notes.append(f"{ROUTINE}{_named(attempt)}, number {index + 1} of {len(attempts)}.")
    entry.earliest_at = attempts[0].time if index else None
    if other := _first_with_other_work(attempt, attempts[index + 1 :]):
        entry.passed_over_at = other.time
    return other is not None


def _first_with_same_work(attempts: list[Attempt]) -> int:
    """As the last. Starting the next assignment, or mending a README, makes nobody late."""
    first = len(attempts) - 1
    with suppress(UsageError):  # reading the files will refuse a damaged clone
        work = (last := attempts[first].work) and last()
        while first and (earlier := attempts[first - 1].work) and earlier() == work:
            first -= 1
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
