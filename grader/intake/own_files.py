"""The files of a folder or an archive that could be part of one student's submission.

Left out are hidden files, caches, virtual environments, and files that are neither code nor small
settings. A link is followed only on disk, and only to a file inside the folder, since it could
lead to a reference solution or to somebody else's work.
"""

import io
import os
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path, PurePath, PurePosixPath

from grader.intake import file_kinds, file_tree
from grader.intake.file_tree import LINK, PASSWORD, READ_ERRORS, Member
from grader.model.errors import UsageError
from grader.model.text import plain

MAX_FOLDERS = 2000
MAX_MEMBERS = 50_000  # a zipped virtual environment has thousands
MAX_PACKED_BYTES = 100 << 20  # of an archive, or of a notebook with its pictures
SKIPPED_FOLDERS = {"__pycache__", "__MACOSX", "node_modules", "site-packages"}
_VENV_FILE = "pyvenv.cfg"


class OwnFiles(dict[str, Member]):
    """By relative path."""

    out_of_reach: tuple[Member, ...] = ()  # links and unreadable folders that could hide code
    others: Mapping[str, Member] = {}  # of no known kind, but perhaps included or asked for


def of_folder(folder: Path, hidden: tuple[Path, ...] = ()) -> OwnFiles:
    root, files, entered = folder.resolve(), OwnFiles(), count(1)
    others = files.others = dict[str, Member]()

    def may_enter(place: Path) -> bool:
        if (is_own := _is_own_folder(place)) and next(entered) == MAX_FOLDERS:
            raise UsageError(
                f"{folder} holds over {MAX_FOLDERS} folders. "
                "Keep the submission in a folder of its own."
            )
        return is_own

    for member in file_tree.walk_folder(root, hidden, may_enter):
        member, place = member._replace(path=legible(member.path)), member.place
        if member.is_folder or any(map(_is_skipped, member.path.split("/"))):
            continue
        if place and member.problem == LINK:
            if not (place.exists() and place.resolve().is_relative_to(root)):
                could_matter = _is_own_folder(place) if place.is_dir() else _could_be_code(place)
                files.out_of_reach += (member,) if could_matter else ()
                continue
            if not place.is_file():
                continue
            member = file_tree.of_file(place, member.path)
        if member.problem:
            files.out_of_reach += (member,)
        elif file_kinds.is_wanted(member.path, member.size):
            files[member.path] = member
        else:
            others[member.path] = member
    return files


def of_archive(name: str, archive: Member) -> OwnFiles:
    """A password, or an entry that points outside the archive, refuses all of it."""
    content, found = io.BytesIO(read_packed(name, archive)), dict[str, Member]()
    with _undamaged(name):
        if content.getvalue().startswith(b"PK"):
            members = file_tree.walk_zip(zipfile.ZipFile(content))
        else:
            members = file_tree.walk_tar(name, content)
        for number, member in enumerate(members):
            path = PurePosixPath(legible(member.path))
            if member.problem == PASSWORD:
                raise UsageError(f"{name} has a password. Make it again without one.")
            if number == MAX_MEMBERS:
                raise UsageError(f"{name} holds over {MAX_MEMBERS:,} entries.")
            if path.is_absolute() or ".." in path.parts:
                raise UsageError(f"{name} has an entry outside itself: {plain(member.path, 100)}")
            if _could_be_code(path) if member.problem else not member.is_folder:
                read = _undamaged(name)(member.read)
                found[str(path)] = member._replace(path=str(path), read=read)
    own = [found[path] for path in own_paths(found)]
    sound = {member.path: member for member in own if not member.problem}
    files = OwnFiles({p: item for p, item in sound.items() if file_kinds.is_wanted(p, item.size)})
    files.others = {path: member for path, member in sound.items() if path not in files}
    files.out_of_reach = tuple(member for member in own if member.problem)
    return files


def own_paths(paths: Collection[str]) -> list[str]:
    """In order, without hidden files, caches and virtual environments."""
    environments = tuple(n.removesuffix(_VENV_FILE) for n in paths if n.endswith(f"/{_VENV_FILE}"))
    return [
        path
        for path in sorted(paths)
        if not path.startswith(environments) and not any(map(_is_skipped, path.split("/")))
    ]


def read_packed(name: str, member: Member) -> bytes:
    if member.size > MAX_PACKED_BYTES:
        raise UsageError(f"{name} is over the limit of {MAX_PACKED_BYTES >> 20} MB.")
    return member.read()


def legible(name: str) -> str:
    """A name that can be sent to a worker and shown in a report unchanged."""
    return plain(name, 4096).replace("\n", " ")


@contextmanager
def _undamaged(name: str) -> Iterator[None]:
    try:
        yield
    except READ_ERRORS as error:
        reason = plain(str(error).partition("\n")[0], 100).rstrip(":")
        raise UsageError(f"{name} is not an archive that can be opened: {reason}.") from error


def _is_skipped(part: str) -> bool:
    return part[:1] in ("", ".") or part in SKIPPED_FOLDERS


def _is_own_folder(place: Path) -> bool:
    """A mount may be a whole Drive, on Colab."""
    return not (
        _is_skipped(place.name) or os.path.ismount(place) or os.path.exists(place / _VENV_FILE)
    )


def _could_be_code(link: PurePath) -> bool:
    return file_kinds.could_hold_code(link.name) or not link.suffix  # a folder has no suffix
