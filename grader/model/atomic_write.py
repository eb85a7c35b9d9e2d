"""Writes a file so that a reader finds the old one or the new, whatever happens meanwhile."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from grader.model.errors import GraderFault

TEMPORARY_FILES = ".*.draft"  # what a killed writer leaves behind


def write_atomically(path: Path, content: bytes, *, sync: bool = True) -> None:
    """Without `sync` it is quicker, and a power cut may leave the file damaged."""
    temporary = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_native_id()}.draft")
    try:
        with temporary.open("wb") as file:
            file.write(content)
            file.flush()
            if sync:
                os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise GraderFault(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            temporary.unlink()
