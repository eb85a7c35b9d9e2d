"""Runs the `grade` command for a notebook.

It gets a process of its own: a kernel has an event loop, modules from before the last
`pip install`, and perhaps a GPU context that the student's experiments have broken.
"""

import io
import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import msgspec
from rich.console import Console

from grader.course import lookup
from grader.model.codes import Code
from grader.model.errors import GraderFault, UsageError
from grader.model.result import Result
from grader.notebook import history
from grader.report import html, output_folder, terminal

_USAGE_STATUS = 2
_START = (
    "import sys; root = sys.argv.pop(1); root in sys.path or sys.path.insert(0, root); "
    "from grader.cli.main import main; main()"
)
# Advice on tidying a file, which makes no sense for the cells that a session has run.
_ONLY_FOR_FILES = (Code.TOP_LEVEL_CODE, Code.SKIPPED_COMMAND)

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Report:
    """As the last value of a cell, it shows the page. `print` gives the terminal's text."""

    result: Result

    def __repr__(self) -> str:
        text = io.StringIO()
        console = Console(
            file=text, width=terminal.MAX_WIDTH, force_jupyter=False, color_system=None
        )
        terminal.show(self.result, console)
        return text.getvalue().rstrip()

    def _repr_html_(self) -> str:
        return html.frame(self.result)


def grade(
    assignment: str,
    path: PathLike | None = None,
    *,
    device: str = "auto",
    sandbox: str = "auto",
    course: PathLike | None = None,
    seed: int | None = None,
    only: str = "",
    out: PathLike | None = None,
) -> Report:
    """Grade a folder, file, zip or notebook. The options are the command's; `only` is its -k.

    With no path, grade the running notebook's cells if they define the function, and otherwise
    the current folder.
    """
    if not isinstance(path, str | os.PathLike | None):
        raise UsageError(
            "The path must name a folder or a file. To grade your cells, leave it out."
        )
    course = None if course is None else Path(course).expanduser()
    task = lookup.find(assignment, course)
    if out is not None:
        output_folder.prepare(Path(out).expanduser())
    with tempfile.TemporaryDirectory(prefix="grade-notebook-") as name:
        cells = history.write_if_latest(task, Path(name, "cells")) if path is None else None
        options = {"device": device, "sandbox": sandbox, "course": course, "seed": seed}
        arguments = [f"--{key}={value}" for key, value in options.items() if value is not None]
        target = cells or Path(path or ".").expanduser()
        result = _run([*arguments, "-k", only, "--", assignment, str(target)], Path(name))
    given = {"path": path, "course": course}
    again = [repr(assignment), *(f"{k}={os.fspath(v)!r}" for k, v in given.items() if v)]
    again += [
        f"{key}={value!r}" for key in ("device", "sandbox") if (value := options[key]) != "auto"
    ]
    result.findings = [
        msgspec.structs.replace(finding, repeat=_as_call(finding.repeat, again, result.seed))
        if finding.repeat
        else finding
        for finding in result.findings
        if not (cells and finding.severity == "advice" and finding.code in _ONLY_FOR_FILES)
    ]
    if out is not None:
        output_folder.write(result, Path(out).expanduser())
    return Report(result)


def _run(arguments: list[str], folder: Path) -> Result:
    root = str(Path(__file__).parents[2])
    command = [sys.executable, "-P", "-c", _START, root, f"--out={folder}", *arguments]
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        errors="replace",
        env=os.environ | {"TERM": "dumb"},  # a kernel asks for colours, and so for a spinner
        start_new_session=True,  # so that the stop button reaches it once, through us
    ) as process:
        try:
            message = process.communicate()[1].strip().removeprefix("grade: ")
        except KeyboardInterrupt:
            process.terminate()  # not kill: it has workers to end
            process.communicate()
            raise
    if (folder / output_folder.RESULT_FILE).is_file():
        return msgspec.json.decode((folder / output_folder.RESULT_FILE).read_bytes(), type=Result)
    if process.returncode == _USAGE_STATUS:
        raise UsageError(message.rpartition("\nError: ")[2])
    raise GraderFault(message or f"The grader ended with status {process.returncode}.")


def _as_call(command: str, arguments: list[str], seed: int) -> str:
    words = shlex.split(command)
    only = [f"only={words[words.index('-k') + 1]!r}"] if "-k" in words[:-1] else []
    return f"grader.grade({', '.join([*arguments, f'seed={seed}', *only])})"
