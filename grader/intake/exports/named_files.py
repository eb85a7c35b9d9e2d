"""Finds the files that an assignment or a student's source asks for by name, of whatever kind.

Students and LMSs rename files and change their folders, so a name is matched ever more loosely.
"""

import io
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import PurePosixPath
from typing import NamedTuple

from grader.intake import encoding, file_tree, own_files
from grader.intake.file_kinds import is_archive, is_program
from grader.intake.file_tree import Member
from grader.model import c_text
from grader.model.errors import UsageError
from grader.model.script import KERNEL_SUFFIXES

MAX_INCLUDED_BYTES = 1 << 20
_MAX_ARCHIVES = 10  # opened at each level
_DOCUMENTS = {".pdf", ".docx", ".doc", ".odt", ".rtf", ".pages", ".pptx", ".xlsx"}
_TEXTS = {".md", ".txt", ".tex", ".html"}  # many of which are no report


class NamedFiles(NamedTuple):
    code: tuple[str, ...] = ()
    documents: tuple[str, ...] = ()  # for staff to read

    def is_code(self, path: str) -> bool:
        return any(is_named_like(path, name) for name in self.code)


NO_NAMES = NamedFiles()


class Found(NamedTuple):
    members: list[Member]
    is_guess: bool = False  # none has its name, and they are several or of another kind
    is_other_kind: bool = False  # as report.docx is for report.pdf


def suffix_of(path: str) -> str:
    return _folded(path).suffix


def has_name(path: str, name: str) -> bool:
    return _folded(path).name == _folded(name).name


def is_named_like(path: str, name: str) -> bool:
    """As report.pdf is in `Report (1).PDF` and `1001_report-2.pdf`, but part1 is not in part10."""
    stem = rf"(?<![^\W\d_]){re.escape(_folded(name).stem)}(?!(?<=\d)\d|[^\W\d_])"
    return suffix_of(path) == suffix_of(name) and bool(re.search(stem, _folded(path).stem))


def documents(members: list[Member], named: NamedFiles) -> dict[str, Found]:
    """By the name that was asked for. A file that fits one name well is not tried for another."""

    def is_of_its_kind(path: str, name: str) -> bool:
        is_work = is_program(path) or is_archive(path) or named.is_code(path)
        return suffix_of(path) == suffix_of(name) != "" and not is_work

    def is_converted(path: str, name: str) -> bool:
        is_text = suffix_of(path) in _DOCUMENTS | _TEXTS and not named.is_code(path)
        return is_text and is_named_like(path, _folded(name).stem + suffix_of(path))

    def is_any_document(path: str, name: str) -> bool:
        return {suffix_of(path), suffix_of(name)} <= _DOCUMENTS

    tests: list[Callable[[str, str], bool]] = [_has_path, has_name, is_named_like, is_of_its_kind]
    other_kinds = [is_converted, is_any_document]
    found: dict[str, Found] = {}
    for fits in tests + other_kinds:
        taken = {member.path for each in found.values() for member in each.members}
        free = [member for member in members if member.path not in taken]
        for name in (name for name in named.documents if name not in found):
            if fitting := [member for member in free if fits(member.path, name)]:
                is_guess = fits is is_any_document or (fits is is_of_its_kind and len(fitting) > 1)
                found[name] = Found(fitting, is_guess, fits in other_kinds)
    return found


def included(kept: list[Member], others: list[Member], named: NamedFiles) -> list[Member]:
    """The small ones among `others` that an #include "..." reaches from a C-family source."""
    left = [member for member in others if member.size <= MAX_INCLUDED_BYTES]
    sources = [m for m in kept if suffix_of(m.path) in KERNEL_SUFFIXES or named.is_code(m.path)]
    found: list[Member] = []
    while sources and left:
        text = encoding.decoded(sources.pop().read())
        names = {_folded(name.replace("\\", "/")).name for name in c_text.included(text)}
        reached = [member for member in left if _folded(member.path).name in names]
        left = [member for member in left if _folded(member.path).name not in names]
        sources += reached
        found += reached
    return found


def with_archives_opened(members: list[Member], depth: int) -> list[Member]:
    """The student's own files that can be read. An archive is followed by what it holds."""
    files = {m.path: m for m in members if not (m.is_folder or m.problem)}
    own = [files[path] for path in own_files.own_paths(files)]
    for archive in [member for member in own if depth and is_archive(member.path)][:_MAX_ARCHIVES]:
        with suppress(UsageError, *file_tree.READ_ERRORS):  # grading it will say what is wrong
            inner = list(islice(_walk(archive), own_files.MAX_MEMBERS))
            own += [each.under(archive.path) for each in with_archives_opened(inner, depth - 1)]
    return own


def _walk(archive: Member) -> Iterator[Member]:
    content = io.BytesIO(own_files.read_packed(archive.path, archive))
    if content.getvalue().startswith(b"PK"):
        return file_tree.walk_zip(zipfile.ZipFile(content))
    return file_tree.walk_tar(archive.path, content)


def _has_path(path: str, name: str) -> bool:
    return f"/{_folded(path)}".endswith(f"/{_folded(name)}")


def _folded(path: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", path).casefold())
