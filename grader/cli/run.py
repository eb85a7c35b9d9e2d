"""grade run SCRIPT [ARGS]"""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from grader.cli.status import Status
from grader.model.errors import UsageError

# What follows the script's name is the script's, but for the options that are ours.
SETTINGS = {"ignore_unknown_options": True}
_STATUSES = {"clean": Status.OK, "errors": Status.POINTS_LOST, "unsupported": Status.FAULT}


class Format(StrEnum):
    terminal = "terminal"
    json = "json"


def command(
    path: Annotated[Path, typer.Argument(metavar="SCRIPT", help="A .py, .ipynb or .cu file.")],
    arguments: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ARGS]", help="For the script. After --, all of them are."),
    ] = None,
    sandbox: Annotated[
        str,
        typer.Option(
            metavar="none|auto|docker|apptainer|bubblewrap",
            help="none runs it in place, as Python would. The others run a copy.",
        ),
    ] = "none",
    cores: Annotated[
        int, typer.Option(metavar="N", min=0, help="For big launches. 0 means all.")
    ] = 0,
    kernel_seconds: Annotated[
        float,
        typer.Option(
            metavar="S", min=0, help="Past this, only some blocks are checked. 0 means no limit."
        ),
    ] = 20,
    format_: Annotated[Format, typer.Option("--format", help="What to print.")] = Format.terminal,
) -> None:
    """Run a script, a notebook or a program on the virtual GPU, and report mistakes and costs."""
    from rich.console import Console

    from grader.intake import script
    from grader.report import script_report
    from grader.tools.run_script import INTERRUPTED, Setting, inspect

    if str(path).startswith("--") and not path.exists():
        raise UsageError(f"grade run has no option {path}. A script's own options follow its name.")
    output = sys.stderr if format_ is Format.json else sys.stdout
    result = inspect(
        script.read(path), Setting(arguments or [], output, sandbox, cores, kernel_seconds)
    )
    if format_ is Format.json:
        sys.stdout.buffer.write(result.to_json())
    else:
        script_report.show(result, Console())
    is_interrupted = INTERRUPTED in (result.unchecked or ())
    raise typer.Exit(Status.INTERRUPTED if is_interrupted else _STATUSES[result.outcome])
