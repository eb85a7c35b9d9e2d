"""Writes a file so that a reader finds the old one or the new, whatever happens meanwhile."""

import os
from contextlib import suppress
from pathlib import Path

from grader.model.errors import GraderFault

DRAFTS = ".*.draft"  # what a killed writer leaves behind


def write_whole(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise GraderFault(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()
