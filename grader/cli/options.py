"""Arguments that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    terminal = "terminal"
    json = "json"


FormatOption = Annotated[Format, typer.Option("--format", help="What to print.")]
AssignmentName = Annotated[str, typer.Argument(metavar="ASSIGNMENT", help="Such as assignment3.")]
Course = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A course other than the built-in one.")
]
TimeScale = Annotated[
    float,
    typer.Option(
        metavar="X", envvar="GRADE_TIME_SCALE", help="Multiplies time limits, for a slow machine."
    ),
]
