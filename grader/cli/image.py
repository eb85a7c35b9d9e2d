"""grade image"""

from pathlib import Path
from typing import Annotated

import typer


def command(
    base: Annotated[
        str | None, typer.Option(metavar="IMAGE", help="Any image with Python 3.11 or later.")
    ] = None,
    wheels: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", exists=True, file_okay=False, help="Install from here, with no network."
        ),
    ] = None,
) -> None:
    """Build the container image in which submissions run."""
    from grader.sandbox import image

    for text in image.build(base, wheels):
        print(text, end="", flush=True)
    print(f"Built {image.tag()}. `grade` will use it from now on.")
