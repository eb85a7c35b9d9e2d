"""Finds the course that a command should use, and the assignments in it."""

import os
from pathlib import Path

from grader.course import integrity, taught_courses, trust
from grader.course.assignment import SETTINGS_FILE, Assignment
from grader.course.integrity import RELEASED
from grader.course.settings import COURSE_FILE, settings_of
from grader.model.errors import UsageError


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
        sign = folder / ("assignments" if folder.name == RELEASED else COURSE_FILE)
        if _is_own(sign) and (folder / "assignments").is_dir():
            return folder
    return builtin_course()


def names_in(course: Path) -> list[str]:
    return sorted(path.parent.name for path in course.glob(f"assignments/*/{SETTINGS_FILE}"))


def find(name: str, course: Path | None = None, work: Path | None = None) -> Assignment:
    """`work` is what is to be graded."""
    is_named = _is_named(course)
    course = _inside(course) if course else default_course()
    if is_named:
        trust.check_named(course)
    elif course != builtin_course():
        trust.check_found(course, name, work)
    if not (names := names_in(course)):
        raise UsageError(f"{course} is not a course: it has no assignments/NAME/{SETTINGS_FILE}.")
    if name not in names:
        raise UsageError(f"There is no assignment {name!r}. Choose from: {', '.join(names)}.")
    return Assignment.load(course / "assignments" / name)


def for_marks(name: str, course: Path | None, work: Path) -> Assignment:
    """For a platform, whose score counts: a release is used only if it has been named."""
    if not _is_named(course):
        _require_no_release(default_course())
    return find(name, course, work)


def own_course(course: Path | None, source: Path | None = None) -> Path:
    """For the commands that need an instructor's copy. `source` holds the class's work."""
    is_named = _is_named(course)
    course = _inside(course) if course else default_course()
    _require_no_release(course)
    settings_of(course)
    if course != builtin_course():
        if source and not is_named and course.resolve().is_relative_to(source.resolve()):
            raise trust.came_with_submission(course)
        taught_courses.remember(course)
    return course


def edited_course(course: Path | None) -> Path:
    """As `own_course`, for commands that change it. The built-in one must be named."""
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
    """A student's repository holds its course in a subfolder."""
    parts = (folder / RELEASED / name for name in (COURSE_FILE, "assignments"))
    return folder / RELEASED if any(map(os.path.exists, parts)) else folder


def _is_named(course: Path | None) -> bool:
    return bool(course or os.environ.get("GRADE_COURSE"))


def _require_no_release(course: Path) -> None:
    if integrity.is_release(course):
        raise UsageError(
            f"{course.parent if course.name == RELEASED else course} is a release for students. "
            "Run this in the course's own repository, or give --course."
        )


def _is_own(path: Path) -> bool:
    """Checks run with no sandbox, so another user must not be able to plant them, as in /tmp."""
    if not os.path.exists(path):
        return False
    me = os.geteuid() if hasattr(os, "geteuid") else None
    is_in_public = path.parent.stat().st_mode & 0o1000 or path.parent.parent.stat().st_mode & 0o1000
    return me is None or not is_in_public or path.stat().st_uid in (me, 0)
