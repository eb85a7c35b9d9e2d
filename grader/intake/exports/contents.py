"""Every member of an export, which is a zip or a folder, grouped by its name at the top level."""

import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from grader.intake import encoding, file_tree, own_files
from grader.intake.file_tree import Member
from grader.model.errors import UsageError
from grader.model.text import plain

_SYSTEM_FILES = {"__macosx", ".ds_store", "thumbs.db", "desktop.ini"}

# By name at the top level. Paths are relative to that name, so a file there has an empty one.
TopLevel = dict[str, list[Member]]


def by_top_level(members: list[Member]) -> TopLevel:
    top_level: TopLevel = {}
    for member in sorted(members, key=lambda member: member.path):
        name, _, rest = member.path.partition("/")
        if member.path:
            top_level.setdefault(name, []).append(member._replace(path=rest))
    return top_level


def is_folder(members: list[Member]) -> bool:
    """Whether these are the members of a folder at the top level, and not a file there."""
    return any(member.path or member.is_folder for member in members)


@contextmanager
def open_contents(source: Path, hidden: tuple[Path, ...]) -> Iterator[list[Member]]:
    """Reading a member that is damaged raises a UsageError."""
    with ExitStack() as stack:
        try:
            if source.is_dir():
                found = file_tree.walk_folder(source, hidden, _is_worth_listing)
            else:
                found = file_tree.walk_zip(stack.enter_context(zipfile.ZipFile(source)))
            members = list(map(_normalised, found))
        except FileNotFoundError as error:
            raise UsageError(f"There is no file or folder {source}.") from error
        except OSError as error:
            raise UsageError(f"Cannot read {source}: {error.strerror}.") from error
        except file_tree.READ_ERRORS as error:
            raise UsageError(
                f"{source} is not a zip that can be opened: {plain(str(error), 100)}. "
                "Download it again, or unpack it and give the folder."
            ) from error
        yield [member for member in members if not _is_system_file(member.path)]


def text_of(content: bytes) -> str:
    """With each accent joined to its letter, since macOS stores them apart."""
    return unicodedata.normalize("NFC", encoding.decoded(content))


def _is_worth_listing(folder: Path) -> bool:
    """These hold thousands of files. Git reads its objects where they are."""
    return folder.name not in own_files.SKIPPED_FOLDERS and not folder.match(".git/objects")


def _is_system_file(path: str) -> bool:
    return any(part.lower() in _SYSTEM_FILES or part.startswith("._") for part in path.split("/"))


def _normalised(member: Member) -> Member:
    path = unicodedata.normalize("NFC", member.path).replace("\\", "/")

    def read() -> bytes:
        try:
            return member.read()
        except file_tree.READ_ERRORS as error:
            if member.place and isinstance(error, OSError):
                place = plain(str(member.place), 300)
                raise UsageError(f"Cannot read {place}: {error.strerror}.") from error
            cause = plain(str(error), 100).rstrip(".")
            raise UsageError(f"{plain(path, 200)} is damaged in the export: {cause}.") from error

    return member._replace(path=path, read=read)
