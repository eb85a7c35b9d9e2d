"""Writes an assignment's handout, starter code and given files for a student."""

from pathlib import Path

from grader.course.assignment import Assignment
from grader.course.release_records import is_hidden_file
from grader.model.errors import UsageError


def public_given(assignment: Assignment) -> dict[str, Path]:
    given = assignment.given.items()
    return {name: path for name, path in given if not is_hidden_file(path, assignment.folder)}


def write_starter(assignment: Assignment, language: str | None, folder: Path) -> dict[Path, bool]:
    """Each file, and whether it was written. One that exists is left as it is."""
    languages = sorted(path.name for path in assignment.templates.glob("*") if path.is_dir())
    usual = assignment.settings.language
    if assignment.settings.files and languages and usual not in languages:
        usual = languages[0]  # the settings fix the language, so the folder may have any name
    if (language := language or usual) not in languages:
        choices = ", ".join(languages) or "none"
        raise UsageError(f"{assignment.name} has no {language} template. It has: {choices}.")
    template = assignment.templates / language
    sources = {folder / assignment.handout.name: assignment.handout} | {
        folder / path.relative_to(template): path
        for path in sorted(template.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
    for name, path in public_given(assignment).items():
        sources.setdefault(folder / name, path)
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
