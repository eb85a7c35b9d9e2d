"""Every entry of an export, be it a zip or a folder. Nothing is read until it is asked for."""

import os
import stat
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from grader.intake import encoding, listing
from grader.model.errors import UsageError
from grader.model.text import plain

LINK = "is a link, which is not followed"
_SYSTEM_FILES = {"__macosx", ".ds_store", "thumbs.db", "desktop.ini"}


class Member(NamedTuple):
    path: str  # with slashes
    size: int = 0
    read: Callable[[], bytes] = bytes
    problem: str = ""  # why it cannot be taken, as the end of a sentence
    is_folder: bool = False
    place: Path | None = None  # of a folder on disk

    def under(self, name: str) -> "Member":
        return self._replace(path="/".join(filter(None, (name, self.path))))


# By name at the top. Paths are relative to that, so a file at the top has an empty one.
TopLevel = dict[str, list[Member]]


def by_top_level(members: list[Member]) -> TopLevel:
    top_level: TopLevel = {}
    for member in sorted(members, key=lambda member: member.path):
        name, _, rest = member.path.partition("/")
        if member.path:
            top_level.setdefault(name, []).append(member._replace(path=rest))
    return top_level


def is_folder(members: list[Member]) -> bool:
    """Whether these are the members of a folder at the top, and not a file there."""
    return any(member.path or member.is_folder for member in members)


@contextmanager
def open_contents(source: Path, hidden: tuple[Path, ...]) -> Iterator[list[Member]]:
    try:
        if source.is_dir():
            members, archive = _on_disk(source.resolve(), {p.resolve() for p in hidden}), None
        else:
            archive = zipfile.ZipFile(source)
            members = [_in_zip(archive, *named) for named in listing.named_members(archive)]
    except FileNotFoundError as error:
        raise UsageError(f"There is no file or folder {source}.") from error
    except OSError as error:
        raise UsageError(f"Cannot read {source}: {error.strerror}.") from error
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise UsageError(
            f"{source} is not a zip that can be opened: {plain(str(error), 100)}. "
            "Download it again, or unpack it and give the folder."
        ) from error
    try:
        yield [member for member in members if not _is_system_file(member.path)]
    finally:
        if archive:
            archive.close()


def text_of(name: str | bytes) -> str:
    """macOS stores an accent apart from its letter."""
    raw = os.fsencode(name)
    try:
        return unicodedata.normalize("NFC", raw.decode())
    except UnicodeDecodeError:
        return encoding.decoded(raw)


def _is_system_file(path: str) -> bool:
    return any(part.lower() in _SYSTEM_FILES or part.startswith("._") for part in path.split("/"))


def _in_zip(archive: zipfile.ZipFile, name: str, info: zipfile.ZipInfo) -> Member:
    written = unicodedata.normalize("NFC", name).replace("\\", "/")
    parts = [part for part in written.split("/") if part not in ("", ".")]
    path = "/" * (written.startswith("/") and bool(parts)) + "/".join(parts)
    if stat.S_ISLNK(info.external_attr >> 16):
        return Member(path, problem=LINK)
    if written.endswith("/"):
        return Member(path, is_folder=True)
    if info.flag_bits & 1:
        return Member(path, problem="has a password")
    return Member(path, info.file_size, partial(_read_in_zip, archive, info, path))


def _read_in_zip(archive: zipfile.ZipFile, info: zipfile.ZipInfo, path: str) -> bytes:
    try:
        return listing.read_member(path, partial(archive.open, info), info.file_size)
    except UsageError as error:
        cause = plain(str(error.__cause__), 100).rstrip(".")
        raise UsageError(f"{plain(path, 200)} is damaged in the export: {cause}.") from error


def _on_disk(root: Path, hidden: set[Path]) -> list[Member]:
    members, folders = list[Member](), [(root, "")]
    while folders:
        folder, prefix = folders.pop()
        try:
            children = [(child, child.lstat()) for child in folder.iterdir() if child not in hidden]
        except OSError as error:
            if folder == root:
                raise
            members.append(Member(prefix[:-1], problem=f"cannot be read: {error.strerror}"))
            continue
        for child, status in children:
            path = prefix + text_of(child.name).replace("\\", "/")
            if stat.S_ISDIR(status.st_mode):
                members.append(Member(path, is_folder=True, place=child))
                is_vast = child.name in listing.SKIPPED_FOLDERS or child.match(".git/objects")
                folders += [] if is_vast else [(child, f"{path}/")]
            elif stat.S_ISREG(status.st_mode):
                members.append(Member(path, status.st_size, partial(_read_on_disk, child)))
            elif stat.S_ISLNK(status.st_mode):
                members.append(Member(path, problem=LINK))
    return members


def _read_on_disk(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {plain(str(path), 300)}: {error.strerror}.") from error
