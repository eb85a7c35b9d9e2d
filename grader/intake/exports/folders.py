"""A folder with one folder, clone, archive, program or notebook a student."""

import os
import re
from pathlib import PurePosixPath

from grader.intake import own_files
from grader.intake.exports import git
from grader.intake.exports.attempts import Attempt, Context, StudentWork
from grader.intake.exports.contents import TopLevel, is_folder
from grader.intake.exports.named_files import suffix_of
from grader.intake.file_kinds import could_hold_code, is_archive, is_native, is_notebook, is_program
from grader.intake.file_tree import Member
from grader.model.batch import Entry, Person
from grader.model.text import plain

TOOLS_FOLDERS = {".git", ".venv", ".ipynb_checkpoints"}
_STAFFS_SUFFIXES = {"", ".txt", ".md", ".csv", ".xlsx", ".toml", ".json"}  # as of a roster or notes
_SUFFIX = re.compile(r"(?<=.)(\.tar|\.py)?\.\w+$", re.IGNORECASE)


def class_level(levels: list[TopLevel], wanted_file: str) -> int:
    """The index of the level that holds the students. The levels before it only wrap it."""
    for depth, top_level in enumerate(levels):
        if depth and (".git" in top_level or _is_in(top_level, wanted_file)):
            is_a_class = _count_work(top_level, wanted_file, folders_only=True) > 1
            return depth if is_a_class and ".git" not in top_level else 0
        if _count_work(top_level, wanted_file) > 1:
            return depth
    return 0  # a class of one


def read_students(top_level: TopLevel, context: Context) -> list[StudentWork]:
    names = [n for n in top_level if not n.startswith(".") and n not in own_files.SKIPPED_FOLDERS]
    wanted = context.wanted_file
    if _is_in(top_level, wanted) and not _count_work(top_level, wanted, folders_only=True):
        return []  # one submission
    owners: dict[str, list[str]] = {}
    for name in names:
        if name.lower() != wanted.lower():
            owner = name if is_folder(top_level[name]) else _SUFFIX.sub("", name)
            owners.setdefault(owner, []).append(name)
    found = [
        _student_work(owner, {name: top_level[name] for name in own}, context)
        for owner, own in owners.items()
        if any(_may_be_code(n, top_level[n], context) or _is_document(n, context) for n in own)
    ]
    _add_logins([work.entry for work in found if git.is_among(top_level[work.export_names[0]])])
    return found


def _may_be_code(name: str, members: list[Member], context: Context) -> bool:
    is_code = could_hold_code(name) or _has_suffix_of(name, context.named.code)
    return is_folder(members) or is_code or bool(members[0].problem)


def _is_document(name: str, context: Context) -> bool:
    return _has_suffix_of(name, context.named.documents)


def _has_suffix_of(name: str, others: tuple[str, ...]) -> bool:
    return suffix_of(name) in set(map(suffix_of, others)) - _STAFFS_SUFFIXES


def _student_work(owner: str, top_level: TopLevel, context: Context) -> StudentWork:
    entry = Entry(id=owner, name=owner, people=[Person(name=owner, ids=[owner])])
    work = StudentWork(entry, export_names=list(top_level))
    with_code = [name for name in top_level if _may_be_code(name, top_level[name], context)]
    if len(with_code) > 1:
        names = plain(", ".join(with_code), 300)
        entry.notes.append(f"These were taken as one student's: {names}.")
    if git.is_among(top_level.get(owner, [])):
        work.attempts = git.commits(top_level[owner], entry, context)
        return work
    files = []
    for name, members in top_level.items():
        if is_folder(members):
            files += members
        else:
            is_code = is_program(name) or _has_suffix_of(name, context.named.code)
            is_script = is_code and not is_notebook(name) and with_code == [name]
            files += [m.under(_as_wanted(name, context) if is_script else name) for m in members]
    work.attempts = [Attempt(files=files)]
    return work


def _add_logins(clones: list[Entry]) -> None:
    """Classroom tools call a repository PREFIX-LOGIN, and both parts can hold hyphens."""
    names = [entry.name for entry in clones]
    shared = os.path.commonprefix(names) if len(names) > 1 else ""  # noqa: RUF071  not paths
    for entry in clones:
        endings = [entry.name[hyphen.end() :] for hyphen in re.finditer("-", shared)]
        entry.people[0].ids += filter(None, endings)


def _is_in(top_level: TopLevel, file: str) -> bool:
    return any(name.lower() == file.lower() for name in top_level)


def _count_work(top_level: TopLevel, wanted_file: str, *, folders_only: bool = False) -> int:
    """How many of these look like a whole submission."""
    stem = PurePosixPath(wanted_file).stem.lower()

    def is_work(name: str, member: Member) -> bool:
        file = PurePosixPath(member.path).name.lower()
        if not member.path:
            return could_hold_code(name) and not (folders_only and is_program(name))
        is_whole = is_notebook(file) or is_archive(file) or stem in file
        return file in (".git", wanted_file.lower()) or (is_whole and could_hold_code(file))

    visible = [name for name in top_level if not name.startswith(".")]
    return sum(any(is_work(name, member) for member in top_level[name]) for name in visible)


def _as_wanted(name: str, context: Context) -> str:
    """A lone file is named after its student. In C, its suffix says how to compile it."""
    if not name.lower().endswith(".py.txt"):
        for wanted in (*context.named.code, context.wanted_file):
            if suffix_of(wanted) == suffix_of(name):
                return wanted
    return PurePosixPath(context.wanted_file).stem + (suffix_of(name) if is_native(name) else ".py")
