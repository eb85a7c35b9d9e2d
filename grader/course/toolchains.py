"""The toolchains of a course, and which of them a file needs."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path, PurePosixPath

from grader.course.files import read_toml
from grader.course.settings import settings_of
from grader.model import c_text
from grader.model.script import HEADER_SUFFIXES
from grader.model.toolchain import Toolchain

Toolchains = dict[str, Toolchain]


def of_course(course: Path) -> Toolchains:
    """Its own come first. One with a built-in one's name takes that one's place."""
    own, builtin = settings_of(course).toolchains, _builtin()
    return {name: own[name] for name in own if name not in builtin} | builtin | own


def recognise(toolchains: Toolchains, entry: str, files: Mapping[str, bytes]) -> str | None:
    """By the file's suffix, its text and that of the headers which it names."""
    suffix, source = PurePosixPath(entry).suffix.lower(), files[entry]
    headers = (
        content
        for name, content in files.items()
        if name.lower().endswith(HEADER_SUFFIXES) and PurePosixPath(name).name.encode() in source
    )
    text = "\n".join(c_text.without_text(part.decode()) for part in (source, *headers))
    able = [name for name, toolchain in toolchains.items() if suffix in toolchain.suffixes]
    signs = ((name, toolchains[name].recognise) for name in able)
    recognised = (name for name, sign in signs if sign and re.search(sign, text))
    return next(recognised, able[-1] if able else None)


@cache
def _builtin() -> Toolchains:
    return read_toml(Path(__file__).with_suffix(".toml"), Toolchains)
