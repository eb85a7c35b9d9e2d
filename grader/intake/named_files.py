"""Reads a submission of which the course names the files: only those are taken.

Each may lie in a subfolder or an archive, have what browsers add to a name, or be written by a
notebook's `%%writefile`. A notebook's own cells can stand for a Python file.
"""

import posixpath
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from grader.intake import encoding, file_choice, file_tree, notebook, own_files, submission
from grader.intake.file_choice import Wanted
from grader.intake.file_kinds import is_archive, is_code, is_notebook
from grader.intake.own_files import OwnFiles
from grader.intake.submission import Submission
from grader.model.codes import Code
from grader.model.errors import UsageError
from grader.model.finding import Finding

_MAX_COMPARED_BYTES = 4 << 20

Starters = Mapping[str, Collection[bytes]]  # the text of each file's templates


def read(
    path: Path,
    names: Sequence[str],
    starters: Starters,
    hidden: tuple[Path, ...],
    within: str,
    given: Mapping[str, Path] | None = None,
) -> Submission:
    """The files get the course's names. `within` is the assignment's folder in a repository."""
    with submission.readable():
        unopened: list[str] = []
        files = _files_at(path, names, hidden)
        for _ in range(submission.MAX_NESTING):
            files = submission.with_archives_opened(files, unopened)
        taken = Submission(names[0], {})
        for name in names:
            if not (found := _find(path, files, name, starters.get(name, ()), within)):
                for reason in (*unopened, *submission.unsearched(files, name)):
                    raise UsageError(f"Found no {name}, and {reason}")
                return Submission(names[0], {}, _missing(name, names))
            taken = replace(
                taken,
                entry=found.entry if name == names[0] else taken.entry,
                files=taken.files | found.files,
                advice=taken.advice + found.advice,
                cells=taken.cells or found.cells,
                shown=taken.shown | found.shown,
                origins=taken.origins | found.origins,
                skipped=taken.skipped + found.skipped,
            )
        submission.require_storable(path, {n: len(content) for n, content in taken.files.items()})
        return replace(taken, advice=taken.advice + _edited(files, given or {}, within))


def _files_at(path: Path, names: Sequence[str], hidden: tuple[Path, ...]) -> OwnFiles:
    if path.is_dir():
        return own_files.of_folder(path, hidden)
    if not path.is_file():
        raise UsageError(f"There is no file or folder {path}.")
    if is_archive(path.name):
        return own_files.of_archive(str(path), file_tree.of_file(path))
    own = [name for name in names if posixpath.basename(name) == path.name]
    if len(names) > 1 and own:  # the others lie beside it
        return own_files.of_folder(path.resolve().parents[own[0].count("/")], hidden)
    # One file that is given by itself is meant, whatever it is called.
    is_meant = len(names) == 1 and path.suffix.lower() == PurePosixPath(names[0]).suffix.lower()
    name = names[0] if is_meant else own_files.legible(encoding.file_name(path.name))
    return OwnFiles({name: file_tree.of_file(path)})


def _find(
    path: Path, files: OwnFiles, name: str, starters: Collection[bytes], within: str
) -> Submission | None:
    everything = {**files, **files.others}
    candidates = {
        place: _from_file(path, everything[place], name)
        for place in everything
        if file_choice.is_renamed(place, name)
    }
    blank = {b"".join(text.split()) for text in starters}

    def is_written(found: Submission) -> bool:
        return b"".join(found.files.get(name, b"?").split()) not in blank

    if not any(map(is_written, candidates.values())):
        for place in [place for place in files if is_notebook(place)][: file_choice.MAX_NOTEBOOKS]:
            if found := _from_notebook(path, files, place, name):
                candidates[place] = found
    if not candidates:
        return None

    def rank(place: str) -> tuple[bool, bool, bool, int, bool, str]:
        extra = place.removesuffix(name)
        is_own, is_kept = within in extra.split("/"), not file_choice.is_set_aside(extra)
        is_exact = place == name or place.endswith(f"/{name}")
        written = is_written(candidates[place])
        return is_own and written, is_kept, written, -place.count("/"), is_exact, place

    best, *others = sorted(candidates, key=rank, reverse=True)
    found = candidates[best]
    rivals = [o for o in others if is_written(candidates[o]) and candidates[o].files != found.files]
    if not rivals or rank(best)[0] > rank(rivals[0])[0]:
        return found
    message = f"{best} was graded as {name}, and not {rivals[0]}."
    hint = "Hand in only the one that you mean."
    advice = Finding(code=Code.CHOSEN_FILE, message=message, hint=hint)
    return replace(found, advice=[advice])


def _from_file(path: Path, member: file_tree.Member, name: str) -> Submission:
    submission.require_storable(path, {name: member.size})
    if name.endswith(".py"):  # which may be a notebook that was saved as a script
        return submission.of_file(path, OwnFiles({name: member}), name, Wanted(name, "", None))
    return Submission(name, {name: encoding.as_utf8(encoding.decoded(member.read()))})


def _from_notebook(path: Path, files: OwnFiles, place: str, name: str) -> Submission | None:
    """The file that it writes under that name, or for a Python file, its own cells."""
    book = notebook.read(place, own_files.read_packed(place, files[place]))
    written, origins = book.written_files("")
    if own := [each for each in written if file_choice.is_renamed(each, name)]:
        text = encoding.as_utf8(written[own[-1]])
        return Submission(name, {name: text}, shown=book.shown, origins={name: origins[own[-1]]})
    if not name.endswith(".py"):
        return None
    found = submission.of_file(path, OwnFiles({place: files[place]}), place, Wanted(name, "", None))
    return None if found.problem else found


def _edited(files: OwnFiles, given: Mapping[str, Path], within: str) -> list[Finding]:
    """Advice on the given code of which the submission has only a changed copy."""
    everything, names = {**files, **files.others}, []
    for name in filter(is_code, given):
        places = [place for place in everything if f"/{place}".endswith(f"/{name}")]
        places = [place for place in places if within in place.split("/")] or places
        copies = [everything[p] for p in places if everything[p].size <= _MAX_COMPARED_BYTES]
        with suppress(UsageError, *file_tree.READ_ERRORS):  # a file that is not graded
            texts = [encoding.decoded(copy.read()).split() for copy in copies]
            if texts and encoding.decoded(given[name].read_bytes()).split() not in texts:
                names.append(name)
    message = f"Your changes to {', '.join(names)} do not count: the course's own copy was used."
    hint = "Put all that your code needs in the files that you hand in."
    return [Finding(code=Code.EDITED_GIVEN_FILE, message=message, hint=hint)] * bool(names)


def _missing(name: str, names: Sequence[str]) -> Finding:
    hint = f"Hand in {' and '.join(names)}, under the handout's name{'s' * (len(names) > 1)}."
    return Finding(code=Code.MISSING_FILE, message=f"There is no file {name}.", hint=hint)
