"""Writes a Result into a folder."""

import os
from pathlib import Path

from grader.model.errors import GraderFault, UsageError
from grader.model.result import Result
from grader.report import html

RESULT_FILE = "result.json"
REPORT_FILE = "report.html"


def prepare(folder: Path) -> None:
    """Before grading, so that a bad folder wastes no time."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    if not os.access(folder, os.W_OK):
        raise UsageError(f"Cannot write to the folder {folder}.")


def write(result: Result, folder: Path) -> None:
    """The marks go first, so that no trouble with the page can lose them."""
    for name, content in (
        (RESULT_FILE, result.to_json),
        (REPORT_FILE, lambda: html.render(result).encode()),
    ):
        draft = folder / f".{name}.{os.getpid()}"
        try:
            draft.write_bytes(content())
            draft.replace(folder / name)  # readers see the old file or the new, never half
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise GraderFault(f"Cannot write {folder / name}: {error.strerror}.") from error
