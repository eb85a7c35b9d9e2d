"""Writes a Result into a folder."""

import os
from pathlib import Path

from grader.model.errors import UsageError
from grader.model.result import Result
from grader.report import html
from grader.report.storage import write_whole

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
    write_whole(folder / RESULT_FILE, result.to_json())
    write_whole(folder / REPORT_FILE, html.render(result).encode())
