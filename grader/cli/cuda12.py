"""grade cuda12"""

from pathlib import Path
from typing import Annotated

import typer


def command(
    wheels: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", exists=True, file_okay=False, help="Install from here, with no network."
        ),
    ] = None,
) -> None:
    """Install what measures speed with a driver for CUDA 12, or on a card older than Turing."""
    from grader.sandbox import cuda12

    folder = cuda12.install(wheels)
    print(f"Installed in {folder}. The real GPU will use it until you delete that folder.")
    print("It is not used in a container, so grade with --sandbox bubblewrap if you have an image.")
