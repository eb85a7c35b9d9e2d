"""Finds out which kind of export a source is, and who handed in what.

A download is often wrapped in a folder or two, so each level is tried in turn, from the outside in.
"""

import posixpath
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from grader.intake import file_kinds, own_files
from grader.intake.exports import folders, ids, lms
from grader.intake.exports.attempts import Context, StudentWork
from grader.intake.exports.chosen_attempt import ChosenAttempt, choose_attempt
from grader.intake.exports.contents import TopLevel, by_top_level, is_folder, open_contents
from grader.intake.exports.named_files import NO_NAMES, NamedFiles
from grader.intake.file_tree import Member
from grader.model.batch import Entry
from grader.model.errors import UsageError
from grader.model.text import plain

_MAX_WRAPPERS = 5


class Export(NamedTuple):
    kind: str
    attempts: list[ChosenAttempt]
    strays: list[str]  # what belongs to nobody, each with the reason


class _Reading(NamedTuple):
    kind: str
    students: list[StudentWork]
    strays: list[str]


@contextmanager
def open_export(
    source: Path,
    wanted_file: str,
    cutoff: Callable[[Entry], datetime | None],
    hidden: tuple[Path, ...] = (),
    other_work: Collection[str] = (),
    named: NamedFiles = NO_NAMES,
) -> Iterator[Export]:
    """`cutoff` gives the time after which an entry's further attempts are left out."""
    with (
        open_contents(source, hidden) as members,
        tempfile.TemporaryDirectory(prefix="grade-export-") as scratch,
    ):
        context = Context(posixpath.basename(wanted_file), Path(scratch), other_work, named)
        kind, students, strays = _read(source, members, context)
        if kind == "folders" and len(students) == 1:
            _require_no_export_in(source, context)
        ids.make_safe_and_unique(students)
        students.sort(key=lambda work: work.entry.id)
        attempts = [choose_attempt(work, cutoff(work.entry), context) for work in students]
        yield Export(kind, attempts, strays)


def _read(source: Path, members: list[Member], context: Context) -> _Reading:
    levels, modules = list(_levels(members)), lms.modules()
    for depth, (top_level, _) in enumerate(levels):
        found = ((kind, each.read_students(top_level, context)) for kind, each in modules.items())
        kind, students = max(found, key=lambda pair: sum(len(w.export_names) for w in pair[1]))
        if _accounts_for(students, top_level):
            why = f"it is not named as {kind.title()} names a submission"
            index = getattr(modules[kind], "INDEX_FILE", "")
            return _Reading(kind, students, _strays(levels[: depth + 1], students, why, index))
    depth = folders.class_level([top_level for top_level, _ in levels], context.wanted_file)
    students = folders.read_students(levels[depth].top_level, context)
    if not students:
        raise UsageError(
            f"{source} is not a class. Give an LMS's export, or a folder with one folder, archive, "
            "Python file or notebook a student."
        )
    kind = "git" if any(a.commit for work in students for a in work.attempts) else "folders"
    why = "it is in no student's folder"
    return _Reading(kind, students, _strays(levels[: depth + 1], students, why))


def _require_no_export_in(folder: Path, context: Context) -> None:
    """A folder with only the download in it would pass for a class of one."""
    for path in folder.glob("*.zip"):
        kind = ""
        with suppress(UsageError), open_contents(path, ()) as members:
            kind = _read(path, members, context).kind
        if kind in lms.modules():
            raise UsageError(f"{path} is an export from {kind.title()}. Give it, not its folder.")


class _Level(NamedTuple):
    top_level: TopLevel
    outside: list[str]  # paths that lead out of it


def _levels(members: list[Member]) -> Iterator[_Level]:
    """The export, and then each folder that may only wrap it."""
    for _ in range(_MAX_WRAPPERS):
        outside = [member.path for member in members if member.path.startswith(("/", "../"))]
        top_level = {n: held for n, held in by_top_level(members).items() if n not in ("", "..")}
        yield _Level(top_level, outside)
        inner = [name for name, held in top_level.items() if is_folder(held) and name[0] != "."]
        if len(inner) != 1:
            return
        members = top_level[inner[0]]


def _accounts_for(students: list[StudentWork], top_level: TopLevel) -> bool:
    """One folder with an LMS's kind of name does not make an export."""
    claimed = {name for work in students for name in work.export_names}
    others = [n for n in top_level.keys() - claimed if n[0] != "." and _has_code(n, top_level)]
    return bool(claimed) and len(claimed) >= len(others)


def _has_code(name: str, top_level: TopLevel) -> bool:
    return any(file_kinds.could_hold_code(member.path or name) for member in top_level[name])


def _strays(
    levels: list[_Level], students: list[StudentWork], why: str, index: str = ""
) -> list[str]:
    *wrappers, (top_level, _) = levels
    known = {name for work in students for name in work.export_names} | {index}
    known |= own_files.SKIPPED_FOLDERS | folders.TOOLS_FOLDERS
    found = [(path, "it points outside the export") for level in levels for path in level.outside]
    for outer, _ in wrappers:
        beside = [name for name in outer if not is_folder(outer[name]) and name[0] != "."]
        found += [(name, "it lies beside the folder of submissions") for name in beside]
    for name in top_level:
        if name not in known and (name[0] != "." or _has_code(name, top_level)):
            found.append((name, "it is hidden" if name[0] == "." else why))
    return [f"{plain(name, 200)}: {reason}." for name, reason in found]
