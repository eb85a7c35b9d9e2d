"""Finds a course, and the assignments in it."""

import os
from pathlib import Path

from grader.course.assignment import SETTINGS_FILE, Assignment
from grader.course.settings import COURSE_FILE, settings_of
from grader.model.errors import UsageError

RELEASED = ".course"  # the course inside a student's repository


def builtin_course() -> Path:
    """Inside the package when installed from a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / "builtin" if (package / "builtin").is_dir() else package.parent


def default_course() -> Path:
    """GRADE_COURSE, or the one that the current folder lies in, or the built-in one."""
    if named := os.environ.get("GRADE_COURSE"):
        return _inside(Path(named))
    here = Path.cwd()
    for folder in map(_inside, (here, *here.parents)):
        if _is_own(folder / COURSE_FILE) and (folder / "assignments").is_dir():
            return folder
    return builtin_course()


def names_in(course: Path) -> list[str]:
    return sorted(path.parent.name for path in course.glob(f"assignments/*/{SETTINGS_FILE}"))


def find(name: str, course: Path | None = None) -> Assignment:
    course = _inside(course) if course else default_course()
    if not (names := names_in(course)):
        raise UsageError(f"{course} is not a course: it has no assignments/NAME/{SETTINGS_FILE}.")
    if name not in names:
        raise UsageError(f"There is no assignment {name!r}. Choose from: {', '.join(names)}.")
    return Assignment.load(course / "assignments" / name)


def own_course(course: Path | None) -> Path:
    """For the commands that need an instructor's copy."""
    course = _inside(course) if course else default_course()
    if course.name == RELEASED:
        raise UsageError(
            f"{course.parent} is a release for students. Run this in the course's own repository, "
            "or give --course."
        )
    settings_of(course)
    return course


def edited_course(course: Path | None) -> Path:
    """As `own_course`, but never the built-in one merely for want of another."""
    found = own_course(course)
    if not (found / COURSE_FILE).exists() and not (course and names_in(found)):
        raise UsageError(
            f"{course or 'This folder'} is not in a course. Go to one, or give --course. "
            "`grade course new DIR` makes one."
        )
    return found


def select(course: Path, names: list[str] | None) -> list[Assignment]:
    """These, or all."""
    if not (names := names or names_in(course)):
        raise UsageError(f"{course} has no assignments. `grade course add NAME` makes one.")
    return [find(name, course) for name in dict.fromkeys(names)]


def _inside(folder: Path) -> Path:
    return folder / RELEASED if os.path.isfile(folder / RELEASED / COURSE_FILE) else folder


def _is_own(path: Path) -> bool:
    """Checks run unconfined, so another user must not be able to plant them, as in /tmp."""
    if not os.path.isfile(path):
        return False
    me = os.geteuid() if hasattr(os, "geteuid") else None
    is_in_public = path.parent.stat().st_mode & 0o1000 or path.parent.parent.stat().st_mode & 0o1000
    return me is None or not is_in_public or path.stat().st_uid in (me, 0)
