"""Reads a submission from a folder, a file, an archive or a notebook.

`read` lists the student's files, and asks file_choice.py which is meant. If none is written yet, it
opens the archives among them and asks again. Work that may lie out of reach raises a UsageError
and gets no score, since a zero could be wrong.
"""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from grader.intake import (
    definitions,
    encoding,
    file_choice,
    file_tree,
    notebook,
    own_files,
    saved_notebook,
)
from grader.intake.file_choice import Wanted
from grader.intake.file_kinds import (
    is_archive,
    is_foreign_archive,
    is_native,
    is_notebook,
    is_python,
    is_source,
)
from grader.intake.languages import Languages
from grader.intake.own_files import OwnFiles
from grader.model import c_text
from grader.model.codes import Code
from grader.model.errors import UsageError
from grader.model.finding import Finding
from grader.model.messages import Native
from grader.model.script import Origin

MAX_FILES = 500
MAX_BYTES = 10 << 20
MAX_NESTING = 2  # archives inside archives
_MAX_ARCHIVES = 5  # opened at each level
_MAX_NAME_BYTES = 240  # file systems take 255, and a cell's number is added


@dataclass(frozen=True)
class Submission:
    entry: str  # the file or the notebook that defines the function
    files: dict[str, bytes]  # all UTF-8, with line feeds
    problem: Finding | None = None  # why it cannot be run
    advice: list[Finding] = field(default_factory=list)
    native: Native | None = None  # if the entry is not Python
    given: frozenset[str] = frozenset()  # among the files and the data, the course's own
    data: dict[str, bytes] = field(default_factory=dict)  # given files that are not code
    # The rest is for a notebook, or a script that was saved from one.
    cells: list[str] = field(default_factory=list)  # among the files, to run in place of the entry
    shown: dict[str, str] = field(default_factory=dict)  # each cell as the student wrote it
    origins: dict[str, list[Origin]] = field(default_factory=dict)  # of the files that cells write
    skipped: list[notebook.SkippedLine] = field(default_factory=list)

    @property
    def is_opaque(self) -> bool:
        return self.native is not None and self.native.toolchain.is_opaque

    def sources(self) -> dict[str, str]:
        """The text of every file and cell that a finding can name."""
        own = (name for name in self.files if name not in self.origins)
        return {name: encoding.decoded(self.files[name]) for name in own} | self.shown

    def line(self, file: str, number: int) -> str | None:
        """The text of a line, or None if there is no such line."""
        content = self.shown.get(file) or self.files.get(file)
        return None if content is None else line_of(content, number)


def line_of(content: bytes | str, number: int) -> str | None:
    lines = (content if isinstance(content, str) else encoding.decoded(content)).split("\n")
    return lines[number - 1] if 1 <= number <= len(lines) else None


def read_with_neighbours(path: Path) -> Submission:
    """The source files in a script's folder."""
    with readable():
        folder = path.resolve().parent
        return Submission(path.name, _sources(folder, own_files.of_folder(folder), path.name))


def read(
    path: Path,
    entry: str,
    hidden: tuple[Path, ...] = (),
    function: str = "",
    within: str = "",
    *,
    native: Languages | None = None,
) -> Submission:
    """`entry` is the file that the assignment asks for. Folders in `hidden` are left out.

    A repository may hold a folder for each assignment. `within` is the name of this one's.
    With `native`, a C-family file may stand for the entry.
    """
    wanted = Wanted(entry, function, native)
    with readable():
        if path.is_dir():
            files = own_files.of_folder(path, hidden)
            if (path / entry).is_file() and entry not in files and (path / entry).is_symlink():
                raise UsageError(
                    f"{path / entry} is a link to a file outside its folder. Copy it there."
                )
            return _found_in(path, files, wanted, within)
        if not path.is_file():
            raise UsageError(f"There is no file or folder {path}.")
        if is_archive(path.name):
            files = own_files.of_archive(str(path), file_tree.of_file(path))
            return _found_in(path, files, wanted, within)
        if not (is_python(path.name) or (native and is_native(path.name))):
            kind, asked = "program" if native else "Python file", wanted.usual_file
            raise UsageError(
                f"{path} is not a {kind}, a notebook, a zip or a tar. Give {asked} or its folder."
            )
        is_named_right = _is_named_like(path, entry)
        files = own_files.of_folder(path.resolve().parent, hidden) if is_named_right else OwnFiles()
        name = path.resolve().name if is_named_right else path.name
        name = own_files.legible(encoding.file_name(name))
        files[name] = file_tree.of_file(path)
        return of_file(path, files, name, wanted)


def first_written(functions: Sequence[str], read_for: Callable[[str], Submission]) -> Submission:
    """A student may begin with any of an assignment's functions, so each is looked for in turn."""
    for function in functions if len(functions) > 1 else ():
        with suppress(UsageError):
            if (found := read_for(function)).problem:
                continue
            text = "\n".join(found.files[name].decode() for name in found.cells or [found.entry])
            if definitions.is_written_in(found.entry, text, function):
                return found
    return read_for(functions[0])


def state(path: Path, names: Sequence[str], hidden: tuple[Path, ...]) -> dict[str, object]:
    """Changes whenever a file that `read` may take is saved. `names` are the assignment's."""
    try:
        if path.is_dir() or any(_is_named_like(path, name) for name in names):
            files = own_files.of_folder(path if path.is_dir() else path.resolve().parent, hidden)
            asked = {posixpath.basename(name) for name in names}
            files.update({n: m for n, m in files.others.items() if posixpath.basename(n) in asked})
        else:
            files = OwnFiles({path.name: file_tree.of_file(path)})
    except (OSError, UsageError) as error:
        return {"": str(error)}
    return {name: (item.size, item.modified_ns) for name, item in files.items()}


def _is_named_like(file: Path, entry: str) -> bool:
    """Only then is its folder the student's own. Otherwise it may hold other students' work."""
    return file.stem.lower() == Path(entry).stem.lower()


@contextmanager
def readable() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}.") from error


def _found_in(path: Path, files: OwnFiles, wanted: Wanted, within: str) -> Submission:
    if own := file_choice.in_assignment_folder(files, within, wanted):
        return of_file(path, files, own, wanted)
    chosen, finding, is_written = file_choice.choose(files, wanted)
    unopened: list[str] = []  # the reason for each archive
    for _ in range(MAX_NESTING):
        if is_written or not any(map(is_archive, files)):
            break
        files = with_archives_opened(files, unopened)
        chosen, finding, is_written = file_choice.choose(files, wanted)
    if not is_written:
        # The work may well be where we did not look, so a zero could be wrong.
        reasons = chain(unopened, _closed(files), () if chosen else _unreached(files, wanted.file))
        if reason := next(reasons, None):
            finished = "finished " if chosen else ""
            raise UsageError(f"Found no {finished}{wanted.usual_file}, and {reason}")
    if chosen is None:
        return Submission(wanted.file, {}, finding)
    submission = of_file(path, files, chosen, wanted)
    return replace(submission, advice=[finding] if finding else [])


def with_archives_opened(files: OwnFiles, unopened: list[str]) -> OwnFiles:
    """Each archive is replaced by its members, as if it were a folder."""
    opened = OwnFiles({name: item for name, item in files.items() if not is_archive(name)})
    opened.out_of_reach, opened.others = files.out_of_reach, files.others
    archives = list(filter(is_archive, files))
    for name in archives[:_MAX_ARCHIVES]:
        try:
            members = own_files.of_archive(name, files[name])
        except UsageError as error:
            unopened.append(str(error))
            continue
        opened.update({f"{name}/{member}": item for member, item in members.items()})
        opened.others = {**opened.others, **{f"{name}/{n}": m for n, m in members.others.items()}}
        opened.out_of_reach += tuple(member.under(name) for member in members.out_of_reach)
    for name in archives[_MAX_ARCHIVES:]:
        unopened.append(f"{name} is past the limit of {_MAX_ARCHIVES} archives side by side.")
    return opened


def unsearched(files: OwnFiles, entry: str) -> Iterator[str]:
    """The reason for each place where the file could still be."""
    return chain(_closed(files), _unreached(files, entry))


def _closed(files: OwnFiles) -> Iterator[str]:
    """The reason for each archive or notebook that was not opened."""
    for name in files:
        if is_archive(name):
            yield f"{name} is past the limit of {MAX_NESTING} archives inside each other."
        elif is_foreign_archive(name):
            yield f"{name} is a kind of archive that is not opened. Use a zip."
        elif is_notebook(name) and files[name].size > own_files.MAX_PACKED_BYTES:
            limit = own_files.MAX_PACKED_BYTES >> 20
            yield f"{name} is over the limit of {limit} MB. Clear its outputs, and save it again."


def _unreached(files: OwnFiles, entry: str) -> Iterator[str]:
    """The reason for each other place that was not searched."""
    for member in files.out_of_reach:
        advice = " Put a copy in its place." if member.problem == file_tree.LINK else ""
        yield f"{member.path} {member.problem}.{advice}"
    for name in files:
        could_be_it = is_notebook(name) or _is_named_like(Path(name), entry)
        if could_be_it and name.count("/") >= file_choice.MAX_DEPTH:
            limit = file_choice.MAX_DEPTH - 1
            yield f"{name} is past the limit of {limit} folders inside each other."


def of_file(path: Path, files: OwnFiles, chosen: str, wanted: Wanted) -> Submission:
    sources = _sources(path, files, chosen)
    saved = _saved_notebooks(sources)
    sources |= {name: book.cells[0].source.encode() for name, book in saved.items()}
    shown = {name: book.shown[name] for name, book in saved.items()}
    if is_notebook(chosen):
        book = notebook.read(chosen, own_files.read_packed(chosen, files[chosen]))
        writing = {write.cell for write in book.writes}
    elif chosen in saved:
        book, writing = saved[chosen], set()
    else:
        return Submission(chosen, sources, shown=shown)
    written, origins = book.written_files(posixpath.dirname(chosen))
    cells = {cell.name: cell.source for cell in book.cells if cell.name not in writing}
    named = _handed_in_by_notebook(cells, written, files, wanted)
    if chosen in written and chosen not in named:  # a saved notebook that writes over itself
        del written[chosen], origins[chosen]
    sources |= {name: encoding.as_utf8(text) for name, text in (cells | written).items()}
    require_storable(path, {name: len(content) for name, content in sources.items()})
    problem = None
    if not named and not cells:
        problem = Finding(
            code=Code.MISSING_FILE, message=f"{chosen} has no code that could be run."
        )
    return Submission(
        named[-1] if named else chosen,
        sources,
        problem,
        cells=[] if named or chosen in saved else list(cells),
        shown=shown | book.shown,
        origins=origins,
        skipped=[] if named else book.skipped,
    )


def _handed_in_by_notebook(
    cells: dict[str, str], written: dict[str, str], files: OwnFiles, wanted: Wanted
) -> list[str]:
    """Of the files that a notebook writes, those to grade in place of its cells. The last wins."""
    file, function, native = wanted
    named = [name for name in written if posixpath.basename(name).lower() == file.lower()]
    in_a_cell = any(definitions.defines(text, function) for text in cells.values())
    if in_a_cell and named and not definitions.is_written(written[named[-1]], function):
        named = []
    elif not in_a_cell and not named:
        named = [name for name in written if definitions.defines(written[name], function)]
    python = "\n".join([*cells.values(), *(written[name] for name in named)])
    is_finished = (in_a_cell or named) and definitions.is_written(python, function)
    if native and not (is_finished and native.could_score(python, [*files, *written])):
        programs = filter(is_native, written)
        return [name for name in programs if c_text.is_written(written[name], function)] or named
    return named


def _saved_notebooks(sources: dict[str, bytes]) -> dict[str, notebook.Notebook]:
    scripts = filter(is_python, sources)
    books = {name: saved_notebook.read(name, sources[name].decode()) for name in scripts}
    return {name: book for name, book in books.items() if book}


def _sources(path: Path, files: OwnFiles, chosen: str) -> dict[str, bytes]:
    sizes = {
        name: item.size
        for name, item in files.items()
        if is_source(name, item.size) or (name == chosen and not is_notebook(name))
    }
    folder = posixpath.dirname(chosen)
    if folder and _is_too_large(sizes):
        sizes = {name: size for name, size in sizes.items() if name.startswith(f"{folder}/")}
    require_storable(path, sizes)
    unread, sources = {name: files[name] for name in sizes}, dict[str, bytes]()
    while unread:  # a file of any suffix can be included
        texts = {name: encoding.decoded(member.read()) for name, member in unread.items()}
        sources |= {name: encoding.as_utf8(text) for name, text in texts.items()}
        included = {Path(name).name for text in texts.values() for name in c_text.included(text)}
        others = ((name, member) for name, member in files.others.items() if name not in sources)
        unread = {name: member for name, member in others if Path(name).name in included}
        require_storable(path, sizes := sizes | {name: item.size for name, item in unread.items()})
    return sources


def _is_too_large(sizes: dict[str, int]) -> bool:
    return len(sizes) > MAX_FILES or sum(sizes.values()) > MAX_BYTES


def require_storable(path: Path, sizes: dict[str, int]) -> None:
    if _is_too_large(sizes):
        raise UsageError(
            f"{path} is over the limit of {MAX_FILES} source files or {MAX_BYTES >> 20} MB. "
            "Keep the submission in a folder of its own."
        )
    folders = {str(parent) for name in sizes for parent in Path(name).parents}
    for name in sizes:
        is_long = len(name.encode(errors="replace")) > _MAX_NAME_BYTES
        if is_long or name in folders:
            raise UsageError(f"{path} holds a file whose name cannot be used: {name[:60]!r}.")
