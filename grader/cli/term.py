"""grade term FILE --output FILE"""

from pathlib import Path
from typing import Annotated

import typer

from grader.batch.gradebook import lms
from grader.cli.status import Status


def command(
    term: Annotated[
        Path, typer.Argument(metavar="FILE", help="The term's batches, weights and slip days.")
    ],
    output: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the gradebook.")],
    to: Annotated[
        str, typer.Option(metavar="FORMAT", help=f"csv, {', '.join(lms.names())}.")
    ] = "csv",
    sheet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The LMS's own sheet, to fill in.")
    ] = None,
    column: Annotated[
        str, typer.Option(metavar="NAME", help="By default, the one named like the term's title.")
    ] = "",
) -> None:
    """Write one gradebook for many assignments. Exits with 1 if someone was left out."""
    from grader.batch.gradebook.export import Request
    from grader.batch.gradebook.term_export import export_term

    outcome = export_term(term, Request(to=to, output=output, sheet=sheet, column=column))
    print(outcome)
    raise typer.Exit(Status.POINTS_LOST if outcome.left_out else Status.OK)
