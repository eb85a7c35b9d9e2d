"""Finds the file that a student meant, and says why where another could have been."""

import difflib
import re
from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

from grader.intake import encoding, notebook, own_files, saved_notebook
from grader.intake.definitions import defines, is_written
from grader.intake.file_kinds import is_archive, is_native, is_notebook, is_python
from grader.intake.file_tree import Member
from grader.intake.languages import Languages
from grader.intake.own_files import OwnFiles
from grader.model import c_text
from grader.model.codes import Code
from grader.model.errors import UsageError
from grader.model.finding import Finding
from grader.model.script import PROGRAM_SUFFIXES

MAX_DEPTH = 6
MAX_NOTEBOOKS = 20
# With more than this to choose from, it is a class or a course, not one submission.
MAX_RIVALS = 3

_MAX_SCRIPTS = 500
_MAX_SCRIPT_BYTES = 10 << 20
# What browsers, file managers and learning platforms add to a name.
_ADDED = r"(?:[ _-]?\(\d+\)|[ -]\d{1,2}|[ _-]+copy(?: \(?\d+\)?)?|-[0-9a-f]{8}-[0-9a-f-]{27})?"
_SET_ASIDE = re.compile(
    r"(?<![a-z])(old|backups?|bak|copy(?! of)|drafts?|archive|tests?|cpu|starter|templates?"
    r"|examples?|references?)(?![a-z])"
)
_FINAL = re.compile(r"final|submi[ts]|latest|hand.?in")
_REASONS = (
    "the other's folder marks it as set aside",
    "the other leaves {function} unwritten",
    "the other's name marks it as set aside",
    "it lies nearer the top",
    "the other imports no GPU library that the assignment allows",
    "its name is nearer to {entry}",
    "its name marks it as final",
    "nothing tells them apart, and its name comes last in order",
)
_Judge = Callable[[str], bool]


class Likeness(IntEnum):
    OTHER_NAME = 0
    NATIVE_RENAMED = 1
    NATIVE = 2
    NOTEBOOK = 3
    RENAMED = 4
    OTHER_CASE = 5
    EXACT = 6


class Candidate(NamedTuple):
    path: PurePosixPath
    likeness: Likeness
    is_written: bool
    could_score: bool = True

    @property
    def rank(self) -> tuple[object, ...]:
        """The highest wins. There is one of the reasons for each part."""
        name = str(self.path).lower()
        in_order = re.sub(r"\d+", lambda digits: digits[0].zfill(9), name.rpartition(".")[0])
        return (
            not _SET_ASIDE.search(str(self.path.parent).lower()),
            self.is_written,
            self.likeness > Likeness.RENAMED or not _SET_ASIDE.search(self.path.name.lower()),
            -len(self.path.parts),
            self.could_score,
            self.likeness,
            bool(_FINAL.search(name)),
            (in_order, name),
        )


class Choice(NamedTuple):
    name: str | None
    finding: Finding | None  # why this one, or why none
    is_written: bool = False


def choose(files: OwnFiles, entry: str, function: str, native: Languages | None = None) -> Choice:
    programs = list(_programs(files, entry, function)) if native else []
    has_rival = any(item.is_written for item in programs)
    judge = partial(native.could_score, files=files) if native and has_rival else lambda _: True
    found = list(_candidates(files, entry, function, bool(native), judge))
    # Beside Python, a file that lacks the function holds only that one's kernels.
    found += [item for item in programs if item.likeness and (item.is_written or not found)]
    if not any(item.is_written for item in found):
        found += _under_other_names(files, function, {item.path for item in found}, judge)
    if not any(item.is_written and item.could_score and item.likeness for item in found):
        found += [item for item in programs if not item.likeness and item.is_written]
    if entry in files or any(
        len(item.path.parts) == 1 and item.likeness is Likeness.NATIVE for item in found
    ):
        # Starter code does not give way to a subfolder, which may hold the references.
        found = [item for item in found if _is_beside_entry(item) or _is_beaten(item, found)]
    asked = native.usual_file if native else entry
    if _is_a_collection(found):
        return Choice(None, _too_many(found, asked))
    if not found:
        return Choice(None, _missing(files, asked, function))
    best, *others = sorted(found, key=lambda item: item.rank, reverse=True)
    finding = _explained(best, others, entry, function) if others else None
    if best.likeness is Likeness.OTHER_NAME and not others:
        named = PurePosixPath(entry).with_suffix(best.path.suffix.lower())
        message = f"There is no {named}, so {best.path} was graded, which defines {function}."
        finding = Finding(code=Code.CHOSEN_FILE, severity="advice", message=message)
    return Choice(str(best.path), finding, best.is_written)


def in_own_folder(
    files: OwnFiles, name: str, function: str, native: Languages | None = None
) -> str | None:
    """Of several files of one name, the written one at `folder/file`, unless one lies higher."""
    suffixes = (".py", *(PROGRAM_SUFFIXES if native else ()))
    names = (name.removesuffix(".py") + suffix for suffix in suffixes)
    own = list(filter(None, (_in_own_folder(files, each, function) for each in names)))
    if native and own[1:] and is_python(own[0]):
        python = _python(files[own[0]])
        return own[0] if native.could_score(python, files) else own[1]
    return own[0] if own else None


def _in_own_folder(files: OwnFiles, name: str, function: str) -> str | None:
    namesakes = [path for path in files if PurePosixPath(path).name == PurePosixPath(name).name]
    own = [path for path in namesakes if f"/{path}".endswith(f"/{name}")]
    if len(own) != 1 or len(namesakes) == 1 or files[own[0]].size > _MAX_SCRIPT_BYTES:
        return None
    is_highest = all(path.count("/") >= own[0].count("/") for path in namesakes)
    if is_native(name):
        has_work = c_text.is_written(encoding.decoded(files[own[0]].read()), function)
    else:
        has_work = is_written(_python(files[own[0]]), function)
    return own[0] if is_highest and has_work else None


def _python(script: Member) -> str:
    """With what it writes, if it was saved from a notebook."""
    text = encoding.decoded(script.read())
    book = saved_notebook.read("", text)
    return "\n".join([book.cells[0].source, *(each.text for each in book.writes)]) if book else text


def _is_a_collection(found: list[Candidate]) -> bool:
    """Many, and none nearest the top."""
    places = {c.path if c.likeness is Likeness.OTHER_NAME else c.path.parent / "-" for c in found}
    depths = sorted(len(place.parts) for place in places)
    return len(places) > MAX_RIVALS and depths[0] == depths[1]


def _is_beside_entry(item: Candidate) -> bool:
    return len(item.path.parts) == 1 or is_archive(item.path.parts[0])


def _is_beaten(item: Candidate, found: list[Candidate]) -> bool:
    return any(len(other.path.parts) == 1 and other.rank > item.rank for other in found)


def _programs(files: OwnFiles, entry: str, function: str) -> Iterator[Candidate]:
    """The C-family files, whatever they are called."""
    stem = entry.removesuffix(".py")
    renamed = re.compile(rf"{re.escape(stem)}{_ADDED}", re.IGNORECASE)
    paths = sorted(map(PurePosixPath, filter(is_native, files)), key=lambda p: len(p.parts))
    for path in paths[:_MAX_SCRIPTS]:
        item = files[str(path)]
        if len(path.parts) <= MAX_DEPTH and item.size <= _MAX_SCRIPT_BYTES:
            likeness = Likeness(bool(renamed.fullmatch(path.stem)) + (path.stem == stem))
            text = encoding.decoded(item.read())
            yield Candidate(path, likeness, c_text.is_written(text, function))


def _candidates(
    files: OwnFiles, entry: str, function: str, native: bool, could_score: _Judge
) -> Iterator[Candidate]:
    renamed = re.compile(rf"{re.escape(entry[:-3])}{_ADDED}\.py(\.py|\.txt)?", re.IGNORECASE)
    paths = sorted(map(PurePosixPath, files), key=lambda path: len(path.parts))
    paths = [path for path in paths if len(path.parts) <= MAX_DEPTH]
    for path in paths:
        item = files[str(path)]
        if renamed.fullmatch(path.name):
            likeness = Likeness(
                Likeness.RENAMED + (path.name.lower() == entry.lower()) + (path.name == entry)
            )
            text = _python(item) if item.size <= _MAX_SCRIPT_BYTES else function
            if likeness > Likeness.RENAMED or function in text:
                yield Candidate(path, likeness, is_written(text, function), could_score(text))
    for path in [path for path in paths if is_notebook(path.name)][:MAX_NOTEBOOKS]:
        try:
            book = notebook.read(str(path), own_files.read_packed(str(path), files[str(path)]))
        except UsageError:
            continue  # _missing mentions it, if nothing else is found
        text = "\n".join(book.shown.values())
        programs = (write.text for write in book.writes if is_native(write.path))
        if native and any(c_text.is_written(program, function) for program in programs):
            yield Candidate(path, Likeness.NOTEBOOK, True)
        elif defines(text, function):
            yield Candidate(path, Likeness.NOTEBOOK, is_written(text, function), could_score(text))


def _under_other_names(
    files: OwnFiles, function: str, known: set[PurePosixPath], could_score: _Judge
) -> list[Candidate]:
    paths = [PurePosixPath(name) for name in files if name.lower().endswith(".py")]
    others = [path for path in paths if path not in known and len(path.parts) <= MAX_DEPTH]
    small = (path for path in others[:_MAX_SCRIPTS] if files[str(path)].size <= _MAX_SCRIPT_BYTES)
    texts = ((path, _python(files[str(path)])) for path in small)
    return [
        Candidate(path, Likeness.OTHER_NAME, True, could_score(text))
        for path, text in texts
        if defines(text, function) and is_written(text, function)
    ]


def _explained(best: Candidate, others: list[Candidate], entry: str, function: str) -> Finding:
    pairs = zip(_REASONS, best.rank, others[0].rank, strict=True)
    reason = next((why for why, mine, theirs in pairs if mine != theirs), _REASONS[-1])
    rest = f" Also passed over: {_names(others[1:])}." if others[1:] else ""
    return Finding(
        code=Code.CHOSEN_FILE,
        severity="advice",
        message=f"{best.path} was graded and not {others[0].path}, because "
        f"{reason.format(entry=entry, function=function)}.{rest}",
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
