"""The functions that the text of a C-family file defines, outside any class."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from grader.model import c_text

_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
_OPEN_SCOPE = re.compile(r"\b(namespace\b[\w:\s]*|extern\s*)\Z")
_HEADER = re.compile(r"\b(\w+)\s*\(((?:[^()]|\([^()]*\))*)\)[\w\s]*\Z")
_KERNEL = re.compile(r"\b(__global__|__kernel|kernel(?=\s+void))\b")


class Function(NamedTuple):
    head: str  # all that stands before its name
    name: str
    parameters: str
    body: str  # without comments and strings
    start: int  # of the body, behind its brace

    @property
    def end(self) -> int:
        return self.start + len(self.body)

    @property
    def is_kernel(self) -> bool:
        return bool(_KERNEL.search(self.head))

    @property
    def is_on_device(self) -> bool:
        return self.is_kernel or "__device__" in self.head


def functions_in(text: str) -> list[Function]:
    code = _DIRECTIVE.sub(lambda match: c_text.blanked(match[0]), c_text.without_text(text))
    return [
        Function(" ".join(before[: header.start()].split()), header[1], header[2], body, start)
        for before, body, start in _blocks(code)
        if (header := _HEADER.search(before))
    ]


def _blocks(code: str) -> Iterator[tuple[str, str, int]]:
    """The outermost, each with the text before it. One that is never closed ends with the file."""
    depth = since = start = 0
    for sign in re.finditer(r"[{};]", code):
        if depth:
            depth += {"{": 1, "}": -1, ";": 0}[sign[0]]
            if not depth:
                yield code[since : start - 1], code[start : sign.start()], start
                since = sign.end()
        elif sign[0] == "{" and not _OPEN_SCOPE.search(code[since : sign.start()]):
            depth, start = 1, sign.end()
        else:
            since = sign.end()
    if depth:
        yield code[since : start - 1], code[start:], start
