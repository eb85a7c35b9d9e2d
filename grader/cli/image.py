"""grade image"""

from pathlib import Path
from typing import Annotated

import typer


def command(
    sandbox: Annotated[
        str,
        typer.Option(metavar="auto|docker|apptainer", help="auto prefers Docker, if it answers."),
    ] = "auto",
    base: Annotated[
        str | None, typer.Option(metavar="IMAGE", help="Any image with Python 3.11 to 3.14.")
    ] = None,
    wheels: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", exists=True, file_okay=False, help="Install from here, with no network."
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to put Apptainer's .sif.")
    ] = None,
) -> None:
    """Build the container image in which submissions run."""
    from grader.sandbox import image

    for text in image.build(sandbox, base, wheels, output):
        print(text, end="", flush=True)
