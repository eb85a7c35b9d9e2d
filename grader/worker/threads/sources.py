"""The C files of this package, which are compiled where they run."""

import shutil
from pathlib import Path

_HEADERS = sorted(Path(__file__).parent.glob("*.h"))


def place(source: Path, folder: Path) -> str:
    """Copies it with the headers. Returns all their text, by which a build is remembered."""
    return "".join(Path(shutil.copy(path, folder)).read_text() for path in (*_HEADERS, source))
