"""Lists what a folder, a zip or a tar holds, as Members. Nothing is unpacked or read yet.

The walkers judge nothing: a link or a locked entry is listed with its `problem`, and is never
followed. own_files.py filters the list for one submission, and exports/contents.py for a class.
"""

import lzma
import os
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from grader.intake import encoding
from grader.model.errors import UsageError

MAX_TAR_BYTES = 1 << 30  # unpacked: a tar has no index, so all of it must be read
LINK, PASSWORD = "is a link, which is not followed", "has a password"
# What opening a damaged archive, or reading a member, may raise.
READ_ERRORS = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, NotImplementedError, ValueError),
)
_UTF8_FLAG, _UNICODE_PATH_FIELD = 0x800, 0x7075  # of a zip's entry


class Member(NamedTuple):
    path: str  # with slashes. In an archive it may be absolute, or hold ".."
    size: int = 0
    read: Callable[[], bytes] = bytes
    problem: str = ""  # why it cannot be taken, as the end of a sentence
    is_folder: bool = False
    place: Path | None = None  # if it is on disk
    modified_ns: int = 0

    def under(self, name: str) -> "Member":
        return self._replace(path="/".join(filter(None, (name, self.path))))


def of_file(place: Path, path: str = "") -> Member:
    status = place.stat()
    return Member(
        path, status.st_size, place.read_bytes, place=place, modified_ns=status.st_mtime_ns
    )


def walk_folder(
    root: Path, hidden: Collection[Path], may_enter: Callable[[Path], bool]
) -> Iterator[Member]:
    """A folder's own members, then those of its subfolders. Paths in `hidden` are left out."""
    off_limits = {path.resolve() for path in hidden}
    pending = [(root.resolve(), "")]
    while pending:
        folder, path = pending.pop()
        try:
            members = [each.under(path) for each in _children(folder, off_limits)]
        except OSError as error:
            if not path:
                raise
            members = [Member(path, problem=f"cannot be read: {error.strerror}")]
        yield from members
        inner = [(m.place, m.path) for m in members if m.is_folder and m.place]
        pending += [(place, path) for place, path in reversed(inner) if may_enter(place)]


def walk_zip(archive: zipfile.ZipFile) -> Iterator[Member]:
    for name, info in _zip_names(archive):
        path = _with_slashes(name)
        if stat.S_ISLNK(info.external_attr >> 16):
            yield Member(path, problem=LINK)
        elif name.endswith(("/", "\\")):
            yield Member(path, is_folder=True)
        elif info.flag_bits & 1:
            yield Member(path, problem=PASSWORD)
        else:
            yield _packed(path, info.file_size, partial(archive.open, info))


def walk_tar(name: str, content: IO[bytes]) -> Iterator[Member]:
    archive = tarfile.open(fileobj=content)  # noqa: SIM115  in memory, and read later
    for info in archive:
        if info.offset_data + info.size > MAX_TAR_BYTES:
            raise UsageError(f"{name} unpacks to over {MAX_TAR_BYTES >> 20:,} MB.")
        path = _with_slashes(encoding.file_name(info.name))
        if info.isfile():
            yield _packed(path, info.size, partial(archive.extractfile, info))
        else:
            yield Member(path, is_folder=True) if info.isdir() else Member(path, problem=LINK)


def _children(folder: Path, off_limits: set[Path]) -> Iterator[Member]:
    for child in sorted(os.scandir(folder), key=lambda child: child.name):
        place, name = folder / child.name, encoding.file_name(child.name)
        if place in off_limits:
            continue
        if child.is_symlink():
            yield Member(name, problem=LINK, place=place)
        elif child.is_dir():
            yield Member(name, is_folder=True, place=place)
        elif child.is_file():
            with suppress(FileNotFoundError):  # an editor's temporary file has just gone
                yield of_file(place, name)


def _packed(path: str, size: int, open_: Callable[[], IO[bytes] | None]) -> Member:
    """No more than the stated size is ever read, since the limits are checked against that."""
    return Member(path, size, lambda: stream.read(size) if (stream := open_()) else b"")


def _with_slashes(name: str) -> str:
    """Windows writes backslashes, and tar puts ./ in front."""
    name = name.replace("\\", "/")
    path = "/".join(part for part in name.split("/") if part not in ("", "."))
    return f"/{path}" if path and name.startswith("/") else path


def _zip_names(archive: zipfile.ZipFile) -> list[tuple[str, zipfile.ZipInfo]]:
    """Windows writes names in its language's code page, and does not say which."""
    named = [(_unicode_name(info), info) for info in archive.infolist()]
    raw = {info: info.filename.encode("cp437") for name, info in named if name is None}
    page = encoding.code_page(b"\n".join(raw.values()), encoding.IN_ZIPS) if raw else ""
    return [
        (raw[info].decode(page, "replace") if name is None else name, info) for name, info in named
    ]


def _unicode_name(info: zipfile.ZipInfo) -> str | None:
    """Many tools write UTF-8 without saying so, or put it in a field of its own."""
    if info.flag_bits & _UTF8_FLAG:
        return info.filename
    fields = info.extra
    while len(fields) >= 4:
        kind, length = struct.unpack_from("<HH", fields)
        if kind == _UNICODE_PATH_FIELD and length > 5:
            return fields[9 : 4 + length].decode(errors="replace")  # after a version and a checksum
        fields = fields[4 + length :]
    with suppress(UnicodeDecodeError):
        return info.filename.encode("cp437").decode()
    return None
