"""Finds the submission of an assignment that has several functions."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from grader.intake import definitions, file_kinds
from grader.intake.submission import Submission
from grader.model import c_text
from grader.model.errors import UsageError


def first_written(functions: Sequence[str], read: Callable[[str], Submission]) -> Submission:
    """A student may begin with any of them, so the file is looked for by each in turn."""
    for function in functions if len(functions) > 1 else ():
        with suppress(UsageError):
            found = read(function)
            if not found.problem and _has_written(found, function):
                return found
    return read(functions[0])


def _has_written(found: Submission, function: str) -> bool:
    text = "\n".join(found.files[name].decode() for name in found.cells or [found.entry])
    is_written = c_text.is_written if file_kinds.is_native(found.entry) else definitions.is_written
    return is_written(text, function)
