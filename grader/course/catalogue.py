"""Finds assignments in a course, by default the built-in one."""

from pathlib import Path

from grader.course.assignment import SETTINGS_FILE, Assignment
from grader.model.errors import UsageError


def builtin_course() -> Path:
    """Inside the package when installed from a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / "builtin" if (package / "builtin").is_dir() else package.parent


def find(name: str, course: Path | None = None) -> Assignment:
    course = course or builtin_course()
    found = sorted(course.glob(f"assignments/*/{SETTINGS_FILE}"))
    folders = {path.parent.name: path.parent for path in found}
    if not folders:
        raise UsageError(f"{course} is not a course: it has no assignments/NAME/{SETTINGS_FILE}.")
    if name not in folders:
        raise UsageError(f"There is no assignment {name!r}. Choose from: {', '.join(folders)}.")
    return Assignment.load(folders[name])
