"""Tells whether the course in a student's repository is still as it was released."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from grader.course.parsing import read_json
from grader.course.release_records import RELEASE_FILE
from grader.model.errors import UsageError
from grader.model.text import plain

RELEASED = ".course"  # the course inside a student's repository
HASHES_FILE = "written.json"  # in it: the hash of each file of the repository, as released
_CACHE = "__pycache__"
# What editors and file managers leave behind. Neither Python nor pytest would load it.
_IGNORED = re.compile(r"\..*|.*(~|\.(bak|orig|rej|swp))|thumbs\.db|desktop\.ini", re.IGNORECASE)


def is_release(course: Path) -> bool:
    """Also if its folder has been renamed."""
    return course.name == RELEASED or has_records(course)


def has_records(course: Path) -> bool:
    return any(course.glob(f"assignments/*/{RELEASE_FILE}")) or (course / HASHES_FILE).exists()


def digest(content: bytes) -> str:
    """Git on Windows changes the ends of lines."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def require_unedited(course: Path) -> None:
    found, problem = file_hashes(course), f"{HASHES_FILE} is missing"
    if (course / HASHES_FILE).is_file():
        hashes = read_json(course / HASHES_FILE, dict[str, str])
        own = (name for name in hashes if name.startswith(f"{RELEASED}/"))
        released = {name.removeprefix(f"{RELEASED}/"): hashes[name] for name in own}
        problem = difference(found, released) if released else ""  # some releases list no checks
    if problem:
        raise UsageError(
            f"{course} is not as it was released: {problem}. None of it was run.\n"
            "Students: put it back as you got it. Staff: give --course, with your own course."
        )


def file_hashes(course: Path) -> dict[str, str]:
    """The hash of each file, by path."""
    return {
        path.relative_to(course).as_posix(): digest(path.read_bytes()) if path.is_file() else ""
        for path in _files(course)
        if path != course / HASHES_FILE
    }


def difference(found: Mapping[str, str], released: Mapping[str, str]) -> str:
    for name in sorted(found.keys() | released.keys()):
        if found.get(name) != released.get(name):
            how = "was edited" if name in released else "was added"
            return f"{plain(name, 200)} {how if name in found else 'is missing'}"
    return ""


def _files(course: Path) -> Iterator[Path]:
    """A link to a folder counts as a file. Caches are removed, since Python would trust them."""
    for place, folders, names in os.walk(course):
        if _CACHE in folders:
            folders.remove(_CACHE)
            shutil.rmtree(cache := Path(place, _CACHE), ignore_errors=True)
            if cache.is_symlink() or not os.access(cache, os.W_OK):
                yield from cache.glob("*.pyc")
        folders[:] = [name for name in folders if not name.startswith(".")]
        links = [name for name in folders if Path(place, name).is_symlink()]
        yield from (Path(place, name) for name in names + links if not _IGNORED.fullmatch(name))
