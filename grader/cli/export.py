"""grade export DIR --to FORMAT --output FILE"""

from pathlib import Path
from typing import Annotated

import typer

from grader.batch.gradebook import lms
from grader.cli.options import Unmeasured
from grader.cli.status import Status


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The --out of grade batch.")],
    to: Annotated[str, typer.Option(metavar="FORMAT", help=f"csv, {', '.join(lms.names())}.")],
    output: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the gradebook.")],
    sheet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The LMS's own sheet, to fill in.")
    ] = None,
    column: Annotated[
        str, typer.Option(metavar="NAME", help="By default, the one named like the assignment.")
    ] = "",
    policy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Deadline, extensions and overrides.")
    ] = None,
    unmeasured: Annotated[
        Unmeasured | None, typer.Option(help="What becomes of points that lacked a GPU.")
    ] = None,
    feedback: Annotated[
        Path | None,
        typer.Option(metavar="ZIP", help="Also pack the reports, with penalties and comments."),
    ] = None,
    term: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Apply this term's slip days and rules.")
    ] = None,
) -> None:
    """Write a batch's grades as a gradebook. Exits with 1 if someone was left out."""
    from grader.batch.folder import BatchFolder
    from grader.batch.gradebook.export import Request, export

    request = Request(
        to=to,
        output=output,
        sheet=sheet,
        column=column,
        policy=policy,
        unmeasured=unmeasured or "",
        feedback=feedback,
        term=term,
    )
    outcome = export(BatchFolder(folder), request)
    print(outcome)
    raise typer.Exit(Status.POINTS_LOST if outcome.left_out else Status.OK)
