"""No sandbox runs on Windows itself."""

import sys

from grader.model.errors import UsageError


def refuse_windows() -> None:
    """Docker's named pipe cannot be the worker's channel, and nothing else runs there."""
    if sys.platform == "win32":
        raise UsageError(
            "On Windows, grade runs code only inside WSL. Run `wsl --install` in PowerShell, "
            "open Ubuntu from the Start menu, and install grade there."
        )
