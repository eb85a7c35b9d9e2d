"""Writes an assignment's handout and starter code for a student."""

from pathlib import Path

from grader.course.assignment import Assignment
from grader.model.errors import UsageError


def write_starter(assignment: Assignment, language: str, folder: Path) -> dict[Path, bool]:
    """Each file, and whether it was written. One that exists is left as it is."""
    languages = sorted(path.name for path in assignment.templates.glob("*") if path.is_dir())
    if language not in languages:
        choices = ", ".join(languages) or "none"
        raise UsageError(f"{assignment.name} has no {language} template. It has: {choices}.")
    template = assignment.templates / language
    sources = {folder / assignment.handout.name: assignment.handout} | {
        folder / path.relative_to(template): path
        for path in sorted(template.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
    try:
        return {target: _write_new(target, source) for target, source in sources.items()}
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}.") from error


def _write_new(path: Path, source: Path) -> bool:
    content = source.read_bytes()
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        return False
    path.chmod(path.stat().st_mode | source.stat().st_mode & 0o111)
    return True
