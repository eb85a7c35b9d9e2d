"""grade ASSIGNMENT [PATH]"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from grader.cli.options import AssignmentName, Course, Format, FormatOption, TimeScale
from grader.cli.status import Status


def command(
    name: AssignmentName,
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="A folder, file, zip or notebook.")
    ] = Path(),
    device: Annotated[
        str, typer.Option(metavar="auto|gpu|virtual", help="gpu insists on hardware.")
    ] = "auto",
    sandbox: Annotated[
        str,
        typer.Option(
            metavar="auto|docker|bubblewrap|none", help="auto takes the first that works."
        ),
    ] = "auto",
    course: Course = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write result.json and report.html here.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Repeat the inputs of an earlier run.")
    ] = None,
    selection: Annotated[
        str, typer.Option("-k", metavar="EXPR", help="Only these checks, and what they need.")
    ] = "",
    format_: FormatOption = Format.terminal,
    time_scale: TimeScale = 1,
) -> None:
    """Grade a submission, with or without a GPU."""
    from rich.console import Console
    from rich.text import Text

    from grader.checks.bench import Options
    from grader.checks.grading import grade
    from grader.course import catalogue
    from grader.report import files, terminal

    assignment = catalogue.find(name, course)
    if out:
        files.prepare(out)
    with Console(file=sys.stderr).status("Starting") as spinner:
        options = Options(device, sandbox, seed, time_scale)
        result = grade(
            assignment,
            path,
            options,
            selection,
            lambda title: spinner.update(Text(title)),
            for_report=out is not None,
        )
    if out:
        files.write(result, out)
    if format_ is Format.json:
        sys.stdout.buffer.write(result.to_json())
    else:
        console = Console()
        terminal.show(result, console)
        terminal.point_to(out / files.REPORT_FILE if out else None, console)
    if result.has_fault:
        raise typer.Exit(Status.FAULT)
    raise typer.Exit(Status.POINTS_LOST if result.lost else Status.OK)
