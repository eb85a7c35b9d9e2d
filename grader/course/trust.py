"""Refuses a course that a student may have written or edited.

Checks run with no sandbox and decide the mark, and a course is found by looking around the current
folder, which may be a student's repository. So a release must match its hashes, and must equal the
user's own course if they teach that assignment. A course that came with the work is refused.
"""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from grader.course import integrity, taught_courses
from grader.course.assignment import SETTINGS_FILE
from grader.course.assignment_settings import Settings
from grader.course.parsing import read_toml
from grader.course.release_records import RELEASE_FILE, is_hidden_file
from grader.model.errors import UsageError

_OWN_WORK = ("reference", "examples", "student_template")


def check_named(course: Path) -> None:
    """A course that --course names. A student's CI names its release, so the hashes count."""
    if integrity.has_records(course):
        integrity.require_unedited(course)


def check_found(course: Path, name: str, work: Path | None) -> None:
    """A course that the current folder lies in. `work` is what is to be graded with it."""
    taught = taught_courses.with_assignment(name)
    if integrity.is_release(course):
        integrity.require_unedited(course)
        if taught and (course / "assignments" / name).is_dir():
            _require_copy_of(taught, course, name)
    elif work and course.resolve() not in taught:
        course, work = course.resolve(), work.resolve()
        is_own = any(work.is_relative_to(course / part) for part in _OWN_WORK)
        is_beside = work.is_relative_to(course) and not is_own
        if course.is_relative_to(work) or (taught and is_beside):
            raise came_with_submission(course)


def came_with_submission(course: Path) -> UsageError:
    return UsageError(
        f"The checks in {course} came with the work that is to be graded, so they were not run. "
        "Give --course, with your own course. If this is it, give --course and this folder."
    )


def _require_copy_of(taught: list[Path], course: Path, name: str) -> None:
    differences = [_difference(course, own, name) for own in taught]
    if all(differences):
        raise UsageError(
            f"{course} is not a copy of your course {taught[0]}: assignments/{name}/"
            f"{differences[0]}. None of it was run.\n"
            f"Give --course {taught[0]}. To trust this copy, give --course {course}."
        )


def _difference(release: Path, course: Path, name: str) -> str:
    theirs, ours = release / "assignments" / name, course / "assignments" / name
    found, own = integrity.file_hashes(theirs), integrity.file_hashes(ours)
    public = {file: hashed for file, hashed in own.items() if not is_hidden_file(ours / file, ours)}
    for files in (found, public):
        for file in (RELEASE_FILE, "README.md"):
            files.pop(file, None)
    with suppress(UsageError):
        if _public_settings(theirs, theirs) == _public_settings(ours, theirs):
            public[SETTINGS_FILE] = found[SETTINGS_FILE]
    return integrity.difference(found, public)


def _public_settings(folder: Path, released: Path) -> Settings:
    """A release leaves out the points of hidden checks."""
    settings = read_toml(folder / SETTINGS_FILE, Settings)
    code = b"".join(path.read_bytes() for path in released.rglob("*.py") if path.is_file())
    points = {name: n for name, n in settings.points.items() if f"def {name}(".encode() in code}
    return replace(settings, points=points)
