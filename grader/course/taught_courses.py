"""The courses that this user teaches.

A student can change all of a repository, its hashes too. Only a course outside it can tell.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import platformdirs


def remember(course: Path) -> None:
    place = os.fsencode(course.resolve())
    record = _folder() / hashlib.sha256(place).hexdigest()[:32]
    with suppress(OSError):  # a read-only home must not stop a batch
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_bytes(place)


def with_assignment(assignment: str) -> list[Path]:
    """Those that are still there and have an assignment of this name, the last used first."""
    courses = []
    with suppress(OSError):
        for record in sorted(_folder().iterdir(), key=lambda path: -path.stat().st_mtime):
            courses.append(Path(os.fsdecode(record.read_bytes())))
    return [c for c in courses if c.is_absolute() and os.path.isdir(c / "assignments" / assignment)]


def _folder() -> Path:
    return Path(os.environ.get("GRADE_STATE") or platformdirs.user_state_dir("grade"), "courses")
