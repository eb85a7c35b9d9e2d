"""Makes what a worker says fit to show."""

from collections.abc import Callable

import msgspec

from grader.model.finding import Finding
from grader.model.script import split_cell_name
from grader.model.text import plain

# The text of a file's line, or None if there is no such line.
LineAt = Callable[[str, int], str | None]


def with_cell(finding: Finding) -> Finding:
    """For the reader, a cell no longer passes for a file."""
    file, cell = split_cell_name(finding.file or "")
    return msgspec.structs.replace(finding, file=file, cell=cell) if cell else finding


def validated(finding: Finding, line_at: LineAt) -> Finding:
    """Its text is plain, and its places are real lines of the student's files."""
    file = finding.file or ""
    source = line_at(file, finding.line or 0)
    related_source = line_at(*finding.related) if finding.related else None
    return msgspec.structs.replace(
        finding,
        cell=msgspec.UNSET,
        lost=msgspec.UNSET,
        checks=msgspec.UNSET,
        repeat=msgspec.UNSET,
        raised=msgspec.UNSET,
        code=plain(finding.code, 40),
        file=None if line_at(file, 1) is None else plain(file),
        line=None if source is None else finding.line,
        message=plain(finding.message, 1000),
        hint=plain(finding.hint, 500),
        source=plain((source or "").strip(), 200),
        related=None if related_source is None else finding.related,
        related_source=plain((related_source or "").strip(), 200),
    )
