"""Makes a course, and adds assignments to it. Never overwrites a file."""

import json
import keyword
import os
import re
import stat
import sys
from collections.abc import Collection
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from grader.authoring import workflows
from grader.batch.file_bundle import Executable, files_in, write_file
from grader.course import lookup, taught_courses
from grader.course.assignment import Assignment
from grader.course.settings import COURSE_FILE
from grader.model.errors import UsageError

PARTS = ("assignments", "reference", "student_template", "examples")
IGNORED = b"__pycache__/\n.venv/\n"
_SAMPLE, _SAMPLE_TITLE = "my_task", "Add each number to its square"
# A file or a function of one of these names would hide what its own code uses.
_LIBRARIES = ("numpy", "numba", "cupy", "cuda", "pyopencl", "pycuda")
_TAKEN = {*sys.stdlib_module_names, *keyword.kwlist, *_LIBRARIES}
_TAKEN |= {"np", "njit", "kernel", "fill", "reload", "range", "x", "y"}
_C_WORDS = """auto bool case catch char const default delete do double export extern float friend
    int long main new private public register short signed static switch template this throw union
    void"""
_TAKEN_IN_C = set(_C_WORDS.split())

_README = """\
# {title}

Keep this repository private: it holds the solutions and the hidden checks.

| command | job |
| --- | --- |
| `grade course import DIR` | add an assignment, from its starter code and solution |
| `grade course add NAME` | add a small assignment to edit |
| `grade course check` | try every assignment's checks; CI does this too |
| `grade course release DIR` | write the students' repository |
| `grade batch NAME SOURCE --out DIR` | grade the class |

Run them in this folder.
"""


def new_course(folder: Path, names: list[str] | None, install: str | None) -> None:
    """With these of the built-in assignments, or with all of them."""
    builtin, files = lookup.builtin_course(), course_files(folder, install)
    for name in lookup.names_in(builtin) if names is None else names:
        files |= _files_of(builtin, lookup.find(name, builtin).name)
    write_new(folder, files)
    taught_courses.remember(folder)


def course_files(folder: Path, install: str | None = None) -> dict[str, bytes]:
    """Of a course with no assignment."""
    title = folder.resolve().name
    install = _own_source() if install is None else install
    files = encoded(workflows.for_course(install))
    settings = (
        f"format = 1\ntitle = {json.dumps(title, ensure_ascii=False)}\n"
        f"install = {json.dumps(install, ensure_ascii=False)}"
        "  # for pip, in CI: the URL of grade's wheel, or git+URL\n"
    )
    files[COURSE_FILE] = settings.encode()
    # A repository may have been made with these two.
    optional = {"README.md": _README.format(title=title).encode(), ".gitignore": IGNORED}
    files |= {name: content for name, content in optional.items() if not (folder / name).exists()}
    return files | {"assignments/.gitkeep": b""}


def add_assignment(
    course: Path, name: str, commands: Collection[str], language: str = "numba"
) -> list[str]:
    files = _sample_called(name, language)
    require_free_name(course, name, commands)
    write_new(course, files)
    return sorted(files)


def require_free_name(course: Path, name: str, commands: Collection[str]) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,39}", name) or name in commands:
        raise UsageError(
            f"An assignment cannot be called {name!r}. Use up to 40 letters, digits, - and _, "
            f"starting with a letter, and none of: {', '.join(commands)}."
        )
    if name.lower() in map(str.lower, lookup.names_in(course)):
        raise UsageError(f"The course has an assignment {name} already.")


def handout_stub(name: str, title: str, files: Collection[str]) -> bytes:
    listed = ", ".join(f"`{file}`" for file in files)
    return f"# {title}\n\nFill in {listed}.\n\nCheck your work with `grade {name}`.\n".encode()


def has_first_handout(assignment: Assignment) -> bool:
    """Whether it is still as `add` or `import` wrote it, but perhaps for its heading."""
    if not assignment.handout.is_file():
        return False
    name, place = assignment.name, assignment.handout.relative_to(assignment.course).as_posix()
    written = [_sample_called(name, language)[place] for language in ("numba", "cuda")]
    written.append(handout_stub(name, "", assignment.files))
    bodies = [text.partition(b"\n")[2].split() for text in written]
    return assignment.handout.read_bytes().partition(b"\n")[2].split() in bodies


def _sample_called(name: str, language: str) -> dict[str, bytes]:
    word = name.replace("-", "_").lower()
    word = f"my_{word}" if word in _TAKEN or word.startswith("test") else word
    word = f"my_{word}" if language == "cuda" and word in _TAKEN_IN_C else word
    files = {}
    for path, content in _sample(language).items():
        text = content.decode().replace(f'title = "{_SAMPLE}"', f'title = "{_SAMPLE_TITLE}"')
        text = text.replace(f"grade {_SAMPLE}", f"grade {name}").replace(
            f"# {_SAMPLE}", f"# {name}"
        )
        place = path.replace(f"{_SAMPLE}.", f"{word}.").replace(f"/{_SAMPLE}/", f"/{name}/")
        files[place] = text.replace(_SAMPLE, word).encode()
    return files


def _sample(language: str) -> dict[str, bytes]:
    folder = lookup.builtin_course() / "examples/course"
    files = _files_of(folder, _SAMPLE)
    if language == "numba":
        return files
    if language != "cuda":
        raise UsageError(f"There is no sample in {language!r}. Choose numba or cuda.")
    shared = (path for path in files if path.startswith("assignments/") or "/cpu/" in path)
    return {path: files[path] for path in shared} | _files_of(folder / language, _SAMPLE)


def encoded(texts: dict[str, str]) -> dict[str, bytes]:
    kinds = {path: Executable if text.startswith("#!") else bytes for path, text in texts.items()}
    return {path: kinds[path](text.encode()) for path, text in texts.items()}


def write_new(folder: Path, files: dict[str, bytes]) -> None:
    for name in (name for name in files if (folder / name).exists()):
        raise UsageError(f"{folder / name} exists already, so nothing was written.")
    paths = {place for name in files for place in (folder / name, *(folder / name).parents)}
    new = sorted((path for path in paths if not os.path.lexists(path)), reverse=True)
    try:
        write(folder, files)
    except BaseException:  # all or nothing
        for path in new:
            with suppress(OSError):
                path.rmdir() if path.is_dir() else path.unlink()
        raise


def content_of(path: Path) -> bytes:
    return (Executable if path.stat().st_mode & stat.S_IXUSR else bytes)(path.read_bytes())


def write(folder: Path, files: dict[str, bytes]) -> None:
    try:
        for name, content in files.items():
            write_file(folder / name, content)
    except OSError as error:
        raise UsageError(f"Cannot write {error.filename}: {error.strerror}.") from error


def _files_of(course: Path, name: str) -> dict[str, bytes]:
    parts = (files_in(course / part / name, f"{part}/{name}/") for part in PARTS)
    return {path: content for files in parts for path, content in files.items()}


def _own_source() -> str:
    """Where this grade was installed from, if others can install from there."""
    with suppress(PackageNotFoundError, ValueError, KeyError):
        origin = json.loads(distribution("grade").read_text("direct_url.json") or "")
        if origin["url"].startswith("https://") and "@" not in origin["url"]:
            commit = origin.get("vcs_info", {}).get("commit_id")
            return f"git+{origin['url']}@{commit}" if commit else str(origin["url"])
    return ""
