"""Writes a file so that a reader finds the old one or the new, whatever happens meanwhile."""

import os
from contextlib import suppress
from pathlib import Path

from grader.model.errors import GraderFault

TEMPORARY_FILES = ".*.draft"  # what a killed writer leaves behind


def write_atomically(path: Path, content: bytes) -> None:
    temporary = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        with temporary.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise GraderFault(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            temporary.unlink()
