"""Mutants and wrong answers, made from a reference in C, C++ or CUDA C."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from grader.authoring.mutants import Mutant, round_robin
from grader.authoring.wrong_answers import APPLIED, ZEROS
from grader.model import c_text
from grader.model.extents import RETURNED
from grader.model.interface import Interface, Part

_INSIDE = r"(?:[^()]|\((?:[^()]|\([^()]*\))*\))*"  # of parentheses
_KERNEL = re.compile(r"__global__\s+void\s+(?:__launch_bounds__\s*\([^()]*\)\s*)?(\w+)")
# Each mistake, the pattern that finds a place for it, and what replaces the pattern's first group.
_ANYWHERE = (
    ("a dropped wait", rf"(__sync(?:threads|warp)\({_INSIDE}\))", "(void)0"),
    ("a dropped wait", rf"(cuda\w+Synchronize\({_INSIDE}\))", "cudaSuccess"),
    ("rounded down", r"(\s*\+\s*([\w.]+)\s*-\s*1)\)\s*/\s*\2", ""),
)
_IN_KERNELS = (
    ("a dropped guard", rf"\bif\s*\(({_INSIDE})\)(?!\s*\{{?\s*(?:return|break|continue))", "true"),
    ("a dropped guard", rf"\bif\s*\(({_INSIDE})\)\s*\{{?\s*(?:return|break|continue)", "false"),
    ("off by one", r"\s(<)\s", "<="),
    ("off by one", r"\s(>=)\s", ">"),
)
_REFERENCE = "grade_right"
_HELPERS = f"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define GRADE_SET(cell, value) if ((cell) != (value)) (cell) = (value), grade_changed = 1
static double grade_lowered(double value, int is_single) {{
    float single = (float)value;
    unsigned bits;
    memcpy(&bits, &single, 4);
    if (is_single) bits = (bits + 0x1000) & ~0x1FFFu;  /* the 11 bits of a half */
    memcpy(&single, &bits, 4);
    return single;
}}
static void grade_report(int is_changed) {{ if (is_changed) puts("{APPLIED}"); }}
"""


class _Edit(NamedTuple):
    mistake: str
    start: int
    end: int
    text: str


def mutants(source: bytes, most: int) -> list[Mutant]:
    text = source.decode()
    edits = sorted(_edits(c_text.without_comments(text)), key=lambda edit: edit.start)
    return [
        Mutant(
            c_text.line_at(text, start),
            f"{mistake}: {new or 'nothing'} for {text[start:end].strip()}",
            (text[:start] + new + text[end:]).encode(),
        )
        for mistake, start, end, new in round_robin(edits, most)
    ]


def wrong_answers(source: bytes, interface: Interface) -> dict[str, bytes]:
    """The reference's function gets another name, and a wrong one calls it."""
    renamed = re.sub(rf"\b{interface.function}\b", _REFERENCE, source.decode())
    types = {parameter.name: parameter.type for parameter in interface.parameters}
    types[RETURNED] = interface.result
    arrays = [part for part in interface.inputs if part.extents]
    outputs = [part for part in interface.outputs if not part.keys]

    def first_alike(answer: Part) -> Part | None:
        kind = (answer.extents, types[answer.name])
        return next((part for part in arrays if (part.extents, types[part.name]) == kind), None)

    steps = {
        ZEROS: ("", "".join(_each(part, "0") for part in outputs)),
        "the unchanged input": (
            "",
            "".join(_each(o, f"{i.name}[grade_i]") for o in outputs if (i := first_alike(o))),
        ),
        "lowered precision": ("".join(_lowered(part, types[part.name]) for part in arrays), ""),
    }
    return {
        name: f"{renamed}\n{_HELPERS}{_wrapper(interface, *code)}".encode()
        for name, code in steps.items()
    }


def _edits(code: str) -> Iterator[_Edit]:
    found = (c_text.definition(code, name, kernel=True) for name in _KERNEL.findall(code))
    kernels = {(kernel.start, kernel.end) for kernel in found if kernel}
    for rules, spans in ((_ANYWHERE, {(0, len(code))}), (_IN_KERNELS, kernels)):
        for mistake, pattern, new in rules:
            for span in spans:
                for match in re.compile(pattern).finditer(code, *span):
                    yield _Edit(mistake, *match.span(1), new)


def _cells(part: Part) -> str:
    return " * ".join(["(size_t)1", *(part.extents or ())])


def _each(part: Part, value: str, array: str = "") -> str:
    if part.name == RETURNED:
        return f"GRADE_SET(grade_value, {value});\n"
    loop = f"for (size_t grade_i = 0; grade_i < {_cells(part)}; grade_i++)"
    return f"{loop} {{ GRADE_SET({array or part.name}[grade_i], {value}); }}\n"


def _lowered(part: Part, type_: str) -> str:
    if type_ not in ("float", "double"):
        return ""
    name, copy, nbytes = part.name, f"grade_{part.name}_copy", f"{_cells(part)} * sizeof({type_})"
    value = f"({type_})grade_lowered({name}[grade_i], {int(type_ == 'float')})"
    start = f"{type_} *{copy} = ({type_} *)memcpy(malloc({nbytes}), {name}, {nbytes});\n"
    return f"{start}{_each(part, value, copy)}{name} = {copy};\n"


def _wrapper(interface: Interface, before: str, after: str) -> str:
    given = (f"({p.type} *){p.name}" if p.is_pointer else p.name for p in interface.parameters)
    call, end = f"{_REFERENCE}({', '.join(given)});", ""
    if interface.result != "void":
        call, end = f"{interface.result} grade_value = {call}", "return grade_value;"
    body = f"int grade_changed = 0;\n{before}{call}\n{after}grade_report(grade_changed);\n{end}"
    return f"{interface.signature.rstrip('; ')} {{\n{body}\n}}\n"
