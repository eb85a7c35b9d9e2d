"""Finds what students must not get, in files that are about to be given to them.

Layout, comments and the file's name and kind make no difference. Renamed variables do.
"""

import io
import json
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from grader.intake import encoding
from grader.intake.file_kinds import is_archive, is_foreign_archive
from grader.model.errors import UsageError

_SHARE = 0.8  # a public file that holds this share of a secret file's lines is a leak
_MIN_LINES = 2
_MANY_LINES = 10  # which no other file has by chance
_MIN_LENGTH = 8
_BOILERPLATE = ("import", "from", "#", "//", '"""')


class Secret(NamedTuple):
    text: str  # without white space
    lines: frozenset[str]
    own_lines: frozenset[str]  # that the starter code lacks


def of_code(content: bytes, starters: Collection[bytes] = ()) -> Secret | None:
    lines = _lines(content)
    known = "".join(map(_squeezed, starters))
    own = frozenset(line for line in _lines(content, 1) if line not in known)
    return Secret(_squeezed(content), lines, own) if len(lines) >= _MIN_LINES else None


def of_data(content: bytes) -> Secret | None:
    """Only a whole copy gives it away: the outputs of two cases may have most lines in common."""
    is_telling = len(content) >= _MANY_LINES * 100 or len(_lines(content)) >= _MANY_LINES
    return Secret(_squeezed(content), frozenset(), frozenset()) if is_telling else None


def of_solution(
    files: Mapping[str, bytes], public: Collection[Mapping[str, bytes]]
) -> dict[str, Secret]:
    """`public` has the templates and the given files. A file that they share with it is none."""
    unshared = {
        name: content
        for name, content in files.items()
        if not any(_squeezed(content) in _squeezed(each.get(name, b"")) for each in public)
    }
    found = {
        name: of_code(content, [each[name] for each in public if name in each])
        for name, content in (unshared or files).items()
    }
    return {name: secret for name, secret in found.items() if secret}


def is_packed(name: str) -> bool:
    return is_archive(name) or is_foreign_archive(name) or name.endswith(".gz")


def leak_in(content: bytes, secrets: Mapping[str, Secret], *, is_template: bool = False) -> str:
    """What it holds, if anything. A template may be a solution with a few lines left blank."""
    text = "".join(_without_spaces(part) for part in _texts(content))
    for source, (whole, lines, own) in secrets.items():
        if whole in text:
            return f"all of {source}"
        shown = {line for line in lines if line in text}
        has_most = len(shown) >= (1 if is_template else _SHARE) * len(lines)
        is_telling = has_most or (len(own) >= _MANY_LINES and not is_template)
        has_own = sum(line in text for line in own) >= _SHARE * len(own)
        if lines and is_telling and has_own and (own or not is_template):
            return f"{len(shown)} of the {len(lines)} lines of {source}"
    return ""


def require_no_leak(
    public: Mapping[str, bytes], secrets: Mapping[str, Secret], templates: Collection[bytes]
) -> None:
    searched = set()
    for name, content in public.items():
        if is_packed(name):
            raise UsageError(f"{name} is an archive, which could hold a solution. Unpack it.")
        if content in searched:
            continue
        searched.add(content)
        if leak := leak_in(content, secrets, is_template=content in templates):
            raise UsageError(
                f"{name} holds {leak}, which students must not get. Nothing was released."
            )


def _lines(content: bytes, shortest: int = _MIN_LENGTH) -> frozenset[str]:
    lines = (line.strip() for line in encoding.decoded(content).splitlines())
    code = (line.partition("  #")[0] for line in lines if not line.startswith(_BOILERPLATE))
    return frozenset(line for line in map(_without_spaces, code) if len(line) >= shortest)


def _squeezed(content: bytes) -> str:
    return _without_spaces(encoding.decoded(content))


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
