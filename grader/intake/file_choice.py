"""Finds the file that a student meant, and says why where another could have been meant.

`choose` gathers the candidates and sorts them by _PREFERENCES. The first preference on which the
best two differ is the reason that the student is given. Files are judged by name and by a search
of their text; nothing is run.
"""

import difflib
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import IntEnum
from pathlib import PurePosixPath
from typing import NamedTuple

from grader.intake import encoding, notebook, own_files, saved_notebook
from grader.intake.definitions import defines, is_written, is_written_in
from grader.intake.file_kinds import is_archive, is_native, is_notebook
from grader.intake.languages import Languages
from grader.intake.own_files import OwnFiles
from grader.model import c_text
from grader.model.codes import Code
from grader.model.errors import UsageError
from grader.model.finding import Finding
from grader.model.script import PROGRAM_SUFFIXES

MAX_DEPTH = 6
_MAX_PLACES = 3  # with more to choose from, it is a class or a course, not one submission
MAX_NOTEBOOKS, _MAX_SCRIPTS, _MAX_SCRIPT_BYTES = 20, 500, 10 << 20  # that are searched
# What browsers, file managers and learning platforms add to a name.
_ADDED = r"(?:[ _-]?\(\d+\)|[ -]\d{1,2}|[ _-]+copy(?: \(?\d+\)?)?|-[0-9a-f]{8}-[0-9a-f-]{27})?"
_SET_ASIDE = re.compile(
    r"(?<![a-z])(old|backups?|bak|copy(?! of)|drafts?|archive|tests?|cpu|starter|templates?"
    r"|examples?|references?)(?![a-z])"
)
_FINAL = re.compile(r"final|submi[ts]|latest|hand.?in")


class Wanted(NamedTuple):
    """What the assignment asks for."""

    file: str  # its name in Python
    function: str
    native: Languages | None  # if a C-family file will do too

    @property
    def usual_file(self) -> str:
        return self.native.usual_file if self.native else self.file


class NameMatch(IntEnum):
    """How near a file's name is to the wanted one, from the furthest."""

    OTHER = 0
    NATIVE_RENAMED = 1  # heat (1).cu
    NATIVE = 2  # heat.cu
    NOTEBOOK = 3
    RENAMED = 4  # heat (1).py
    OTHER_CASE = 5  # Heat.py
    EXACT = 6


class Candidate(NamedTuple):
    path: PurePosixPath
    match: NameMatch
    is_written: bool
    could_score: bool = True  # not if it is Python with no GPU library, beside a C solution

    @property
    def rank(self) -> list[object]:
        return [key(self) for key in _PREFERENCES.values()]


class Choice(NamedTuple):
    name: str | None
    finding: Finding | None  # why this one, or why none
    is_written: bool = False


# In order. The candidate with the higher value wins.
_PREFERENCES: dict[str, Callable[[Candidate], object]] = {
    "the other's folder marks it as set aside": lambda c: not is_set_aside(str(c.path.parent)),
    "the other leaves {function} unwritten": lambda c: c.is_written,
    "the other's name marks it as set aside": lambda c: (
        c.match > NameMatch.RENAMED or not is_set_aside(c.path.name)
    ),
    "it lies nearer the top": lambda c: -len(c.path.parts),
    "the other imports no GPU library that the assignment allows": lambda c: c.could_score,
    "its name is nearer to {file}": lambda c: c.match,
    "its name marks it as final": lambda c: bool(_FINAL.search(str(c.path).lower())),
    "nothing tells them apart, and its name comes last in order": lambda c: _sort_key(c.path),
}


def choose(files: OwnFiles, wanted: Wanted) -> Choice:
    found = _candidates(files, wanted)
    if wanted.file in files or any(_is_at_top(c) and c.match is NameMatch.NATIVE for c in found):
        # Starter code does not give way to a subfolder, which may hold the references.
        top = max((c.rank for c in found if _is_at_top(c)), default=[])
        found = [c for c in found if _is_at_top(c) or is_archive(c.path.parts[0]) or c.rank < top]
    if not found:
        return Choice(None, _missing(files, wanted.usual_file, wanted.function))
    if _is_a_class(found):
        return Choice(None, _too_many(found, wanted.usual_file))
    best, *others = sorted(found, key=lambda candidate: candidate.rank, reverse=True)
    return Choice(str(best.path), _explanation(best, others, wanted), best.is_written)


def in_assignment_folder(files: OwnFiles, folder: str, wanted: Wanted) -> str | None:
    """A repository may hold a folder for each assignment, all with a file of the same name.

    The written one in `folder` is then meant, unless one of the others lies higher.
    """
    found = []
    for suffix in (".py", *(PROGRAM_SUFFIXES if wanted.native else ())):
        name = wanted.file.removesuffix(".py") + suffix
        namesakes = [path for path in files if PurePosixPath(path).name == name]
        own = [path for path in namesakes if f"/{path}".endswith(f"/{folder}/{name}")]
        if len(own) == 1 < len(namesakes) and (text := _text(files, own[0])):
            is_highest = all(path.count("/") >= own[0].count("/") for path in namesakes)
            if is_highest and is_written_in(name, text, wanted.function):
                found.append((own[0], text))
    if wanted.native and found[1:] and not is_native(found[0][0]):
        return found[0 if wanted.native.could_score(found[0][1], files) else 1][0]
    return found[0][0] if found else None


def _candidates(files: OwnFiles, wanted: Wanted) -> list[Candidate]:
    """Files named like the wanted one, and notebooks. Other names count if those fall short."""
    paths = [path for path in map(PurePosixPath, files) if len(path.parts) <= MAX_DEPTH]
    from_top = sorted(paths, key=lambda path: len(path.parts))
    programs = list(_programs(files, from_top, wanted)) if wanted.native else []
    languages = wanted.native if any(c.is_written for c in programs) else None

    def python(path: PurePosixPath, match: NameMatch, text: str) -> Candidate:
        could_score = not languages or languages.could_score(text, files)
        return Candidate(path, match, is_written(text, wanted.function), could_score)

    found = [python(*script) for script in _named_scripts(files, from_top, wanted)]
    for path, book in _notebooks(files, from_top):
        written = (write.text for write in book.writes if wanted.native and is_native(write.path))
        if any(c_text.is_written(program, wanted.function) for program in written):
            found.append(Candidate(path, NameMatch.NOTEBOOK, True))
        elif defines(text := "\n".join(book.shown.values()), wanted.function):
            found.append(python(path, NameMatch.NOTEBOOK, text))
    # Beside Python, a C file that lacks the function holds only the Python's kernels.
    found += [c for c in programs if c.match and (c.is_written or not found)]
    if not any(c.is_written for c in found):
        named = {c.path for c in found}
        others = [path for path in paths if path.name.lower().endswith(".py") and path not in named]
        for path in others[:_MAX_SCRIPTS]:
            text = _text(files, str(path)) or ""
            if defines(text, wanted.function) and is_written(text, wanted.function):
                found.append(python(path, NameMatch.OTHER, text))
    if not any(c.is_written and c.could_score and c.match for c in found):
        found += [c for c in programs if c.is_written and not c.match]
    return found


def _named_scripts(
    files: OwnFiles, paths: list[PurePosixPath], wanted: Wanted
) -> Iterator[tuple[PurePosixPath, NameMatch, str]]:
    renamed = re.compile(rf"{re.escape(wanted.file[:-3])}{_ADDED}\.py(\.py|\.txt)?", re.IGNORECASE)
    for path in (path for path in paths if renamed.fullmatch(path.name)):
        if (text := _text(files, str(path))) is None:
            text = wanted.function  # taken as written, so that its size is what gets reported
        if path.name.lower() == wanted.file.lower():
            yield path, NameMatch.EXACT if path.name == wanted.file else NameMatch.OTHER_CASE, text
        elif wanted.function in text:
            yield path, NameMatch.RENAMED, text


def _notebooks(
    files: OwnFiles, paths: list[PurePosixPath]
) -> Iterator[tuple[PurePosixPath, notebook.Notebook]]:
    for path in [path for path in paths if is_notebook(path.name)][:MAX_NOTEBOOKS]:
        with suppress(UsageError):  # _missing mentions a damaged one, if nothing else is found
            yield path, notebook.read(str(path), own_files.read_packed(str(path), files[str(path)]))


def _programs(files: OwnFiles, paths: list[PurePosixPath], wanted: Wanted) -> Iterator[Candidate]:
    """The C-family files, whatever they are called."""
    stem = wanted.file.removesuffix(".py")
    renamed = re.compile(rf"{re.escape(stem)}{_ADDED}", re.IGNORECASE)
    for path in [path for path in paths if is_native(path.name)][:_MAX_SCRIPTS]:
        if (text := _text(files, str(path))) is not None:
            match = NameMatch.NATIVE_RENAMED if renamed.fullmatch(path.stem) else NameMatch.OTHER
            match = NameMatch.NATIVE if path.stem == stem else match
            yield Candidate(path, match, c_text.is_written(text, wanted.function))


def _text(files: OwnFiles, name: str) -> str | None:
    """None if it is too large. A script saved from a notebook comes with the files it writes."""
    if files[name].size > _MAX_SCRIPT_BYTES:
        return None
    text = encoding.decoded(files[name].read())
    book = None if is_native(name) else saved_notebook.read("", text)
    return "\n".join([book.cells[0].source, *(each.text for each in book.writes)]) if book else text


def is_renamed(place: str, name: str) -> bool:
    """Whether it has that file's name, but for its case and for what browsers and platforms add."""
    wanted, found = PurePosixPath(name.lower()), PurePosixPath(place.lower()).name
    stem, suffix = re.escape(wanted.stem), re.escape(wanted.suffix)
    return bool(re.fullmatch(rf"(copy of )?{stem}{_ADDED}{suffix}(\.txt)?", found))


def is_set_aside(name: str) -> bool:
    return bool(_SET_ASIDE.search(name.lower()))


def _is_at_top(candidate: Candidate) -> bool:
    return len(candidate.path.parts) == 1


def _sort_key(path: PurePosixPath) -> tuple[str, str]:
    """v10 comes after v9."""
    name = str(path).lower()
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), name.rpartition(".")[0]), name


def _is_a_class(found: list[Candidate]) -> bool:
    """Many folders or other names, and none nearest the top."""
    places = {c.path if c.match is NameMatch.OTHER else c.path.parent / "-" for c in found}
    depths = sorted(len(place.parts) for place in places)
    return len(places) > _MAX_PLACES and depths[0] == depths[1]


def _explanation(best: Candidate, others: list[Candidate], wanted: Wanted) -> Finding | None:
    if not others and best.match is not NameMatch.OTHER:
        return None
    if not others:
        named = PurePosixPath(wanted.file).with_suffix(best.path.suffix.lower())
        text = f"There is no {named}, so {best.path} was graded, which defines {wanted.function}."
        return Finding(code=Code.CHOSEN_FILE, message=text)
    reasons = [why for why, key in _PREFERENCES.items() if key(best) != key(others[0])]
    reason = reasons[0] if reasons else list(_PREFERENCES)[-1]
    rest = f" Also passed over: {_names(others[1:])}." if others[1:] else ""
    return Finding(
        code=Code.CHOSEN_FILE,
        message=f"{best.path} was graded and not {others[0].path}, because "
        f"{reason.format(file=wanted.file, function=wanted.function)}.{rest}",
        hint="If you meant another, name that file after the assignment, or hand in only that one.",
    )


def _too_many(found: list[Candidate], entry: str) -> Finding:
    return Finding(
        code=Code.MISSING_FILE,
        message=f"Too many files could stand for {entry}: {_names(found)}.",
        hint="Name the one file or folder that is to be graded.",
    )


def _missing(files: OwnFiles, entry: str, function: str) -> Finding:
    scripts = [name for name in files if name.lower().endswith(PurePosixPath(entry).suffix)]
    by_name = {PurePosixPath(name).name.lower(): name for name in reversed(scripts)}
    close = [by_name[name] for name in difflib.get_close_matches(entry.lower(), by_name, n=1)]
    if likely := close or scripts[: len(scripts) == 1]:
        hint = f"There is a file called {likely[0]}. If that is it, rename it."
    elif notebooks := list(filter(is_notebook, files)):
        hint = f"The notebook {notebooks[0]} is damaged, or does not define {function}."
    else:
        hint = "Run grade in the folder that holds it, or name the folder. `grade init` writes one."
    return Finding(
        code=Code.MISSING_FILE, message=f"The submission has no file {entry}.", hint=hint
    )


def _names(candidates: list[Candidate]) -> str:
    more = f" and {len(candidates) - 4} more" if len(candidates) > 4 else ""
    return ", ".join(str(item.path) for item in candidates[:4]) + more
