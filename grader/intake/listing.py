"""The files of a folder or an archive that could be part of a submission. Nothing is unpacked."""

import io
import lzma
import os
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, NamedTuple

from grader.intake import encoding
from grader.model.errors import UsageError
from grader.model.script import KERNEL_SUFFIXES, PROGRAM_SUFFIXES
from grader.model.text import plain

MAX_FOLDERS = 2000
MAX_MEMBERS = 50_000  # a zipped virtual environment has thousands
MAX_PACKED_BYTES = 100 << 20  # of an archive, or of a notebook with its pictures
MAX_TAR_BYTES = 1 << 30  # unpacked: a tar has no index, so all of it must be read

_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_FOREIGN_SUFFIXES = (".rar", ".7z", ".zipx", ".zst")  # archives that are not opened
_CODE_SUFFIXES = {".py", ".ptx", *KERNEL_SUFFIXES}
_DATA_SUFFIXES = {".json", ".toml", ".ini", ".cfg", ".yaml", ".yml", ".txt"}
_MAX_DATA_FILE_BYTES = 256 << 10  # settings; a larger one is a data set, and is left out
SKIPPED_FOLDERS = {"__pycache__", "__MACOSX", "node_modules", "site-packages"}
_VENV_FILE = "pyvenv.cfg"
_UTF8_FLAG, _UNICODE_PATH_FIELD = 0x800, 0x7075  # of a zip's entry
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError)


class Item(NamedTuple):
    size: int
    read: Callable[[], bytes]
    saved_ns: int = 0


class Listing(dict[str, Item]):
    """By relative path."""

    links: tuple[str, ...] = ()  # that were left out, and could lead to code


def is_archive(name: str) -> bool:
    return name.lower().endswith(_ARCHIVE_SUFFIXES)


def is_foreign_archive(name: str) -> bool:
    return name.lower().endswith(_FOREIGN_SUFFIXES)


def is_python(name: str) -> bool:
    return name.lower().endswith((".py", ".py.txt", ".ipynb"))


def is_native(name: str) -> bool:
    return name.lower().endswith(PROGRAM_SUFFIXES)


def is_program(name: str) -> bool:
    return is_python(name) or is_native(name)


def could_hold_code(name: str) -> bool:
    return is_program(name) or is_archive(name) or is_foreign_archive(name)


def is_notebook(name: str) -> bool:
    return name.lower().endswith(".ipynb")


def is_data(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in _DATA_SUFFIXES


def is_source(name: str, size: int) -> bool:
    suffix = PurePosixPath(name).suffix.lower()
    return suffix in _CODE_SUFFIXES or (suffix in _DATA_SUFFIXES and size <= _MAX_DATA_FILE_BYTES)


def legible(name: str) -> str:
    """A name that can cross to a worker and stand in a report unchanged."""
    return plain(encoding.decoded(os.fsencode(name)), 4096).replace("\n", " ")


def of_file(path: Path) -> Item:
    status = path.stat()
    return Item(status.st_size, path.read_bytes, status.st_mtime_ns)


def of_folder(folder: Path, hidden: tuple[Path, ...] = ()) -> Listing:
    root = folder.resolve()
    off_limits = {path.resolve() for path in hidden}
    listing = Listing()
    for visited, (name, folders, names) in enumerate(os.walk(root)):
        here = Path(name)
        if visited == MAX_FOLDERS:
            raise UsageError(
                f"{folder} holds over {MAX_FOLDERS} folders. "
                "Keep the submission in a folder of its own."
            )
        folders[:] = sorted(
            child
            for child in folders
            if not _is_skipped(child)
            and here / child not in off_limits
            and not os.path.ismount(here / child)  # such as a whole Drive, on Colab
            and not os.path.exists(here / child / _VENV_FILE)
        )
        for path in (here / child for child in folders + sorted(names) if not _is_skipped(child)):
            shown = legible(path.relative_to(root).as_posix())
            # A link could lead to a reference or to somebody else's work.
            if path.is_symlink() and not (path.exists() and path.resolve().is_relative_to(root)):
                listing.links += (shown,) if path.is_dir() or _could_lead_to_code(path) else ()
            elif is_wanted(path.name, 0) and path.is_file():
                item = of_file(path)
                if is_wanted(path.name, item.size):
                    listing[shown] = item
    return listing


def of_archive(name: str, archive: Item) -> Listing:
    """Links are left out. An entry that points outside the archive is refused."""
    content = io.BytesIO(read_packed(name, archive))
    items: dict[str, Item | None] = {}
    with _undamaged(name):
        members = _zip_members if content.getvalue().startswith(b"PK") else _tar_members
        for number, (written, size, open_, is_folder) in enumerate(members(name, content)):
            path = PurePosixPath(legible(written.replace("\\", "/")))  # as Windows writes it
            if number == MAX_MEMBERS:
                raise UsageError(f"{name} holds over {MAX_MEMBERS:,} entries.")
            if path.is_absolute() or ".." in path.parts:
                raise UsageError(f"{name} has an entry outside itself: {plain(written, 100)}")
            if is_folder:
                continue
            if open_ and is_wanted(path.name, size):
                items[str(path)] = Item(size, partial(read_member, name, open_, size))
            elif not open_ and _could_lead_to_code(path):  # a link
                items[str(path)] = None
    own = own_paths(items)
    listing = Listing({path: item for path in own if (item := items[path])})
    listing.links = tuple(path for path in own if not items[path])
    return listing


def own_paths(paths: Collection[str]) -> list[str]:
    """In order, without hidden files, caches and virtual environments."""
    environments = tuple(n.removesuffix(_VENV_FILE) for n in paths if n.endswith(f"/{_VENV_FILE}"))
    return [
        path
        for path in sorted(paths)
        if not path.startswith(environments) and not any(map(_is_skipped, path.split("/")))
    ]


def named_members(archive: zipfile.ZipFile) -> list[tuple[str, zipfile.ZipInfo]]:
    """Windows writes names in its language's code page, and does not say which."""
    members = [(_unicode_name(member), member) for member in archive.infolist()]
    raw = {member: member.filename.encode("cp437") for name, member in members if name is None}
    page = encoding.code_page(b"\n".join(raw.values()), encoding.IN_ZIPS) if raw else ""
    return [
        (raw[member].decode(page, "replace") if name is None else name, member)
        for name, member in members
    ]


def _unicode_name(member: zipfile.ZipInfo) -> str | None:
    """Many tools write UTF-8 without saying so, or put it in a field of its own."""
    if member.flag_bits & _UTF8_FLAG:
        return member.filename
    fields = member.extra
    while len(fields) >= 4:
        kind, length = struct.unpack_from("<HH", fields)
        if kind == _UNICODE_PATH_FIELD and length > 5:
            return fields[9 : 4 + length].decode(errors="replace")  # after a version and a checksum
        fields = fields[4 + length :]
    with suppress(UnicodeDecodeError):
        return member.filename.encode("cp437").decode()
    return None


def read_packed(name: str, item: Item) -> bytes:
    if item.size > MAX_PACKED_BYTES:
        raise UsageError(f"{name} is over the limit of {MAX_PACKED_BYTES >> 20} MB.")
    return item.read()


_Opener = Callable[[], IO[bytes] | None]
_Members = Iterator[tuple[str, int, _Opener | None, bool]]  # name, size, opener, is a folder


def _zip_members(name: str, content: IO[bytes]) -> _Members:
    archive = zipfile.ZipFile(content)
    for written, member in named_members(archive):
        if member.flag_bits & 1:
            raise UsageError(f"{name} has a password. Make it again without one.")
        open_ = None if stat.S_ISLNK(member.external_attr >> 16) else partial(archive.open, member)
        yield written, member.file_size, open_, member.is_dir()


def _tar_members(name: str, content: IO[bytes]) -> _Members:
    archive = tarfile.open(fileobj=content)  # noqa: SIM115  in memory, and read later
    for member in archive:
        if member.offset_data + member.size > MAX_TAR_BYTES:
            raise UsageError(f"{name} unpacks to over {MAX_TAR_BYTES >> 20:,} MB.")
        open_ = partial(archive.extractfile, member) if member.isfile() else None
        yield member.name, member.size, open_, member.isdir()


def read_member(archive: str, open_: _Opener, size: int) -> bytes:
    with _undamaged(archive):
        stream = open_()
        return stream.read(size) if stream else b""


@contextmanager
def _undamaged(name: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, NotImplementedError, ValueError) as error:
        reason = plain(str(error).partition("\n")[0], 100).rstrip(":")
        raise UsageError(f"{name} is not an archive that can be opened: {reason}.") from error


def _is_skipped(part: str) -> bool:
    return part.startswith(".") or part in SKIPPED_FOLDERS


def is_wanted(name: str, size: int) -> bool:
    return is_source(name, size) or could_hold_code(name)


def _could_lead_to_code(link: PurePath) -> bool:
    return could_hold_code(link.name) or not link.suffix  # as a folder has none
