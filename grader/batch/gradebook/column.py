"""The column of an LMS's sheet that takes the grades."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from grader.batch.gradebook.identity import compact, words
from grader.batch.gradebook.table import Record, Table
from grader.model.errors import UsageError
from grader.model.text import plain


@dataclass(frozen=True)
class Column:
    index: int
    title: str  # without what the LMS adds to it
    maximum: float | None = None
    problem: str = ""  # why the LMS would not take points in it
    is_capped: bool = False  # the LMS drops a grade above the maximum
    row_problem: Callable[[Record], str] = lambda row: ""  # why it would not take this row's


def choose(table: Table, columns: list[Column], wanted: str, names: list[str]) -> Column:
    """The one that is `wanted`, or else the one called like any of `names`."""
    if wanted:
        found = [each for each in columns if table.header[each.index] == wanted.strip()]
        texts = [(each, (each.title, table.header[each.index])) for each in columns]
        found = found or [each for each, both in texts if compact(wanted) in map(compact, both)]
    else:
        found = called_like(columns, names)
    if len(found) != 1:
        choices = ", ".join(repr(table.header[each.index]) for each in found or columns)
        raise UsageError(
            f"{table.path} has {'several columns' if found else 'no column'} for "
            f"{wanted or names[0]!r}. Give --column one of: {plain(choices) or '(none)'}."
        )
    if found[0].problem:
        raise UsageError(f"{table.path}, column {plain(found[0].title)!r}: {found[0].problem}")
    return found[0]


def called_like(columns: list[Column], names: list[str]) -> list[Column]:
    found = [each for each in columns if compact(each.title) in map(compact, names)]
    return found or [c for c in columns if any(_begins(c.title, name) for name in names)]


def is_excused(cell: str) -> bool:
    return compact(cell) in ("ex", "excused", "exempt", "exempted")


def require(table: Table, lms: str, *alternatives: str) -> None:
    """Stops unless the header has one of these."""
    if not set(map(compact, alternatives)) & set(map(compact, table.header.texts)):
        raise UsageError(
            f"{table.path} has no column {' or '.join(alternatives)}, which {lms} needs. "
            f"Give --sheet the file as {lms} exports it."
        )


def number(text: str) -> float | None:
    """The last point or comma is the decimal mark."""
    digits = re.sub(r"[\s']|[.,](?=.*[.,])", "", text)
    return float(digits.replace(",", ".")) if re.fullmatch(r"-?\d+([.,]\d+)?", digits) else None


def _begins(title: str, name: str) -> bool:
    """As "Assignment 3: Timing" does with assignment3, and "Assignment 3.1" does not."""
    parts = words(title)
    return any(
        "".join(parts[:cut]) == compact(name) and not parts[cut][0].isdigit()
        for cut in range(1, len(parts))
    )
