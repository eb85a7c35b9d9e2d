"""Reads a submission from a folder or a file."""

import contextlib
import difflib
import importlib.util
import os
from dataclasses import dataclass
from pathlib import Path

from grader.model.errors import UsageError
from grader.model.finding import Finding

MAX_FILES = 500
MAX_BYTES = 10 << 20
MAX_FOLDERS = 2000

_CODE_SUFFIXES = {".py", ".cu", ".cuh", ".h", ".ptx", ".cl"}
_DATA_SUFFIXES = {".json", ".toml", ".ini", ".cfg", ".yaml", ".yml", ".txt"}
_MAX_DATA_FILE_BYTES = 256 << 10  # settings; a larger one is a data set, and is left out
_SKIPPED_FOLDERS = {"__pycache__", "__MACOSX", "node_modules", "site-packages"}


@dataclass(frozen=True)
class Submission:
    entry: str  # the file that defines the function
    files: dict[str, bytes]
    problem: Finding | None = None  # why it cannot be run

    def write_to(self, folder: Path) -> None:
        folder.mkdir()
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)

    def line(self, file: str, number: int) -> str | None:
        """The text of a line, or None if there is no such line."""
        return line_of(self.files[file], number) if file in self.files else None


def line_of(content: bytes | str, number: int) -> str | None:
    text = content if isinstance(content, str) else content.decode(errors="replace")
    if isinstance(content, bytes):
        with contextlib.suppress(SyntaxError, ValueError, LookupError):
            text = importlib.util.decode_source(content)
    lines = text.split("\n")
    return lines[number - 1] if 1 <= number <= len(lines) else None


def read_with_neighbours(path: Path) -> Submission:
    """The source files in a script's folder."""
    try:
        return Submission(path.name, _collect(path.resolve().parent, path.name, ()))
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}.") from error


def read(path: Path, entry: str, hidden: tuple[Path, ...] = ()) -> Submission:
    """`entry` is the file that the assignment asks for. Folders in `hidden` are left out."""
    try:
        if path.is_dir():
            if not (path / entry).is_file():
                return Submission(entry, {}, _missing(path, entry))
            return Submission(entry, _with_entry(path, entry, hidden))
        if not path.is_file():
            raise UsageError(f"There is no file or folder {path}.")
        if path.suffix.lower() != ".py":
            raise UsageError(f"{path} is not a Python file. Give {entry} or its folder.")
        if path.name == entry:
            return Submission(
                entry, _with_entry(path.resolve().parent, path.resolve().name, hidden)
            )
        # Under another name, its neighbours may be other students' work.
        _require_small(path, 1, path.stat().st_size)
        return Submission(path.name, {path.name: path.read_bytes()})
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}.") from error


def _with_entry(folder: Path, entry: str, hidden: tuple[Path, ...]) -> dict[str, bytes]:
    files = _collect(folder, entry, hidden)
    if entry not in files:
        raise UsageError(f"{folder / entry} is a link to a file outside its folder. Copy it there.")
    return files


def _collect(folder: Path, entry: str, hidden: tuple[Path, ...]) -> dict[str, bytes]:
    root = folder.resolve()
    off_limits = {path.resolve() for path in hidden}
    files: dict[str, bytes] = {}
    total = 0
    for visited, (name, folders, names) in enumerate(os.walk(root)):
        here = Path(name)
        if visited == MAX_FOLDERS:
            raise UsageError(f"{folder} holds over {MAX_FOLDERS} folders. Move {entry} to its own.")
        folders[:] = sorted(
            child
            for child in folders
            if not child.startswith(".")
            and child not in _SKIPPED_FOLDERS
            and here / child not in off_limits
            and not os.path.exists(here / child / "pyvenv.cfg")
        )
        for path in (here / child for child in sorted(names)):
            # A link could lead to a reference or to somebody else's work.
            if path.is_file() and path.resolve().is_relative_to(root) and _is_wanted(path):
                total += path.stat().st_size
                _require_small(folder, len(files) + 1, total)
                files[path.relative_to(root).as_posix()] = path.read_bytes()
    return files


def _is_wanted(path: Path) -> bool:
    if path.name.startswith("."):
        return False
    if path.suffix in _DATA_SUFFIXES:
        return path.stat().st_size <= _MAX_DATA_FILE_BYTES
    return path.suffix in _CODE_SUFFIXES


def _require_small(path: Path, files: int, nbytes: int) -> None:
    if files > MAX_FILES or nbytes > MAX_BYTES:
        raise UsageError(
            f"{path} is over the limit of {MAX_FILES} source files or {MAX_BYTES >> 20} MB. "
            "Keep the submission in a folder of its own."
        )


def _missing(folder: Path, entry: str) -> Finding:
    names = {path.name.lower(): path.name for path in sorted(folder.iterdir()) if path.is_file()}
    scripts = [name for name in names if name.endswith(".py")]
    close = difflib.get_close_matches(entry.lower(), names, n=1) or scripts[: len(scripts) == 1]
    nested = sorted(path.parent.name for path in folder.glob(f"*/{entry}"))
    if nested:
        hint = f"There is one in the folder {nested[0]}. Grade that folder."
    elif close:
        hint = f"There is a file called {names[close[0]]}. If that is it, rename it."
    else:
        hint = "Run grade in the folder that holds it, or name the folder. `grade init` writes one."
    return Finding(code="missing-file", message=f"The submission has no file {entry}.", hint=hint)
