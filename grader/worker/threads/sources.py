"""The C files of this package, which are compiled where they run."""

import shutil
from pathlib import Path

_HEADER = Path(__file__).with_name("others.h")


def place(source: Path, folder: Path) -> str:
    """Copies it with its header. Returns all their text, by which a build is remembered."""
    return "".join(Path(shutil.copy(path, folder)).read_text() for path in (_HEADER, source))
