"""Reads a course's settings and records, and says which file is wrong."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec

from grader.course.key_errors import converted, table_in
from grader.model.errors import UsageError

Content = TypeVar("Content")


def read_toml(path: Path, kind: type[Content]) -> Content:
    return _read(path, lambda text: converted(table_in(text), kind))


def read_json(path: Path, kind: type[Content]) -> Content:
    return _read(path, lambda text: msgspec.convert(msgspec.json.decode(text), kind))


def as_json(content: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(content)) + b"\n"


def _read(path: Path, parse: Callable[[str], Content]) -> Content:
    try:
        return parse(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, msgspec.DecodeError, UsageError) as error:
        raise UsageError(f"{path}: {error}") from error
