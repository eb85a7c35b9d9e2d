"""What is worth keeping between gradings. No sandbox sees it, and losing it costs only time."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

import platformdirs

from grader.model.atomic_write import write_atomically
from grader.model.errors import GraderFault

MAX_FOLDERS = 200
MAX_ENTRIES = 16  # in one folder


def digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


class CacheFolder:
    """The entries of one owner. The oldest entries and folders are dropped."""

    def __init__(self, name: str) -> None:
        root = os.environ.get("GRADE_CACHE") or platformdirs.user_cache_dir("grade")
        self._folder = Path(root, "shelves-1", name)

    def read(self) -> dict[str, bytes]:
        entries = {}
        with contextlib.suppress(OSError):
            for path in self._folder.glob("[!.]*"):
                entries[path.name] = path.read_bytes()
            os.utime(self._folder)
        return entries

    def add(self, entries: dict[str, bytes]) -> None:
        with contextlib.suppress(OSError, GraderFault):  # a full disk, or another grading's cleanup
            for name, content in entries.items():
                self._folder.mkdir(parents=True, exist_ok=True)
                write_atomically(self._folder / name, content, sync=False)
            if entries:
                for path in _oldest(self._folder, MAX_ENTRIES):
                    path.unlink()
                for path in _oldest(self._folder.parent, MAX_FOLDERS):
                    shutil.rmtree(path)


def _oldest(folder: Path, kept: int) -> list[Path]:
    return sorted(folder.iterdir(), key=lambda path: path.stat().st_mtime)[:-kept]
