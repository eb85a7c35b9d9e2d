"""Copies of a whole reference that are wrong on purpose, whatever the assignment's shape."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from grader.authoring import mutants, native_mutants, native_wrong_answers, wrong_answers
from grader.authoring.mutants import Mutant
from grader.batch.file_bundle import Files
from grader.course.assignment import Assignment
from grader.intake import definitions, encoding
from grader.model import c_text


class WrongAnswer(NamedTuple):
    name: str
    function: str
    changed: Files
    is_expected: bool  # so that staff are told if it cannot be made


def own_sources(assignment: Assignment, reference: Files) -> Files:
    """The student's files in it, as UTF-8. Without [files], only one of the names counts."""
    names = [name for name in assignment.files if name in reference]
    names = names if assignment.settings.files else names[:1]
    return {name: encoding.as_utf8(encoding.decoded(reference[name])) for name in names}


def mutants_of(sources: Files, most: int) -> list[tuple[str, Mutant]]:
    """With the file of each. The files take turns."""
    made = []
    for file, source in sources.items():
        is_python = file.endswith(".py")
        in_c = native_mutants.mutants(source, most, is_python=is_python)
        for some in (in_c, mutants.mutants(source, most) if is_python else []):
            made.append([(file, mutant) for mutant in some])
    return [pair for turn in zip_longest(*made) for pair in turn if pair][:most]


def with_idle_kernels(sources: Files) -> Files:
    """The files that change when each kernel returns at once."""
    changed: Files = {}
    for file, source in sources.items():
        is_python = file.endswith(".py")
        idle = native_mutants.with_idle_kernels(source, is_python=is_python)
        idle = mutants.with_idle_kernels(idle) if is_python else idle
        changed |= {file: idle} if idle != source else {}
    return changed


def wrong_answers_of(assignment: Assignment, sources: Files) -> Iterator[WrongAnswer]:
    for function, interface in assignment.interfaces.items():
        defining = (file for file, source in sources.items() if _defines(file, source, function))
        file = next(defining, next(iter(sources)))
        is_python = file.endswith(".py")
        if not is_python and interface:
            made = native_wrong_answers.wrong_answers(sources[file], interface)
        elif is_python and not (interface and interface.memory == "device"):
            made = wrong_answers.wrong_answers(sources[file], function)
        else:  # it returns nothing that could be changed
            continue
        is_expected = is_python and not assignment.settings.files
        for name, text in made.items():
            yield WrongAnswer(name, function, {file: text}, is_expected)


def _defines(file: str, source: bytes, function: str) -> bool:
    if file.endswith(".py"):
        return definitions.defines(source.decode(), function)
    return c_text.definition(source.decode(), function) is not None
