"""Mutants of C, C++, CUDA C and OpenCL, also where that stands in a string of a Python file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from grader.authoring.c_functions import functions_in
from grader.authoring.mutants import Mutant, round_robin
from grader.model import c_text

_INSIDE = r"(?:[^()]|\((?:[^()]|\([^()]*\))*\))*"  # of parentheses
_LONG_STRING = re.compile(r"(\"{3}|'{3})(.*?)\1", re.DOTALL)
# Each mistake, the pattern that finds a place for it, and what replaces the pattern's first group.
_ANYWHERE = (
    ("a dropped wait", rf"\b((?:__syncthreads|__syncwarp|barrier)\({_INSIDE}\))", "(void)0"),
    ("a dropped wait", rf"(cuda\w+Synchronize\({_INSIDE}\))", "cudaSuccess"),
    ("rounded down", r"(\s*\+\s*([\w.]+)\s*-\s*1)\)\s*/\s*\2", ""),
)
_ON_DEVICE = (
    ("a dropped guard", rf"\bif\s*\(({_INSIDE})\)(?!\s*\{{?\s*(?:return|break|continue))", "true"),
    ("a dropped guard", rf"\bif\s*\(({_INSIDE})\)\s*\{{?\s*(?:return|break|continue)", "false"),
    ("off by one", r"\s(<)\s", "<="),
    ("off by one", r"\s(>=)\s", ">"),
)


class _Edit(NamedTuple):
    mistake: str
    start: int
    end: int
    text: str


def mutants(source: bytes, most: int, *, is_python: bool = False) -> list[Mutant]:
    text = source.decode()
    edits = sorted(_edits(_code(text, is_python)), key=lambda edit: edit.start)
    return [
        Mutant(
            c_text.line_at(text, start),
            f"{mistake}: {new or 'nothing'} for {text[start:end].strip()}",
            (text[:start] + new + text[end:]).encode(),
        )
        for mistake, start, end, new in round_robin(edits, most)
    ]


def with_idle_kernels(source: bytes, *, is_python: bool) -> bytes:
    """Each kernel returns at once."""
    text = source.decode()
    for function in reversed(functions_in(_code(text, is_python))):
        if function.is_kernel:
            text = f"{text[: function.start]} return;{text[function.start :]}"
    return text.encode()


def _code(text: str, is_python: bool) -> str:
    """All that is not C is blanked, so that the rest keeps its place."""
    if not is_python:
        return c_text.without_comments(text)
    code = ""
    for string in _LONG_STRING.finditer(text):
        if any(function.is_kernel for function in functions_in(string[2])):
            code += c_text.blanked(text[len(code) : string.start(2)])
            code += c_text.without_comments(string[2])
    return code


def _edits(code: str) -> Iterator[_Edit]:
    on_device = [each for each in functions_in(code) if each.is_on_device]
    bodies = [(function.start, function.end) for function in on_device]
    for rules, spans in ((_ANYWHERE, [(0, len(code))]), (_ON_DEVICE, bodies)):
        for mistake, pattern, new in rules:
            for span in spans:
                for match in re.compile(pattern).finditer(code, *span):
                    yield _Edit(mistake, *match.span(1), new)
