"""Finds what students must not get, in files that are about to be given to them."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import suppress

from grader.intake import encoding
from grader.intake.file_kinds import is_archive, is_foreign_archive
from grader.model.errors import UsageError

_SHARE = 0.8  # a public file that holds this share of a secret file's lines is a leak
_MIN_LINES = 2
_MIN_LENGTH = 8
_BOILERPLATE = ("import", "from", "#", "//", '"""')


def require_no_leak(
    public: dict[str, bytes], secret: dict[str, bytes], templates: set[bytes]
) -> None:
    """Layout, comments and the file's name and kind make no difference. Renamed variables do.

    A template may be a solution with a few lines left blank.
    """
    secrets = {name: _lines(content) for name, content in secret.items()}
    for name, content in public.items():
        if is_archive(name) or is_foreign_archive(name) or name.endswith(".gz"):
            raise UsageError(f"{name} is an archive, which could hold a solution. Unpack it.")
        text = "".join(_without_spaces(part) for part in _texts(content))
        share = 1 if content in templates else _SHARE
        for source, lines in secrets.items():
            shown = sum(line in text for line in lines)
            if len(lines) >= _MIN_LINES and shown >= share * len(lines):
                raise UsageError(
                    f"{name} holds {shown} of the {len(lines)} lines of {source}, which students "
                    "must not get. Nothing was released."
                )


def _lines(content: bytes) -> set[str]:
    lines = (line.strip() for line in encoding.decoded(content).splitlines())
    code = (line.partition("  #")[0] for line in lines if not line.startswith(_BOILERPLATE))
    return {line for line in map(_without_spaces, code) if len(line) >= _MIN_LENGTH}


def _without_spaces(text: str) -> str:
    return "".join(text.split())


def _texts(content: bytes) -> Iterator[str]:
    yield (text := encoding.decoded(content))
    with suppress(ValueError, RecursionError):  # a notebook's lines are escaped
        yield from _strings(json.loads(text))
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(content)) as archive:
        yield from (encoding.decoded(archive.read(name)) for name in archive.namelist())


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
