"""The cells in which an LMS's sheet excuses a student, as Canvas does with EX."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from grader.batch.gradebook import headings
from grader.batch.gradebook.column import Column, called_like, is_excused
from grader.batch.gradebook.students import Student
from grader.batch.gradebook.table import Table

_ADDED = re.compile(r"\s*(\(\d+\)|\[.*)$")  # to a title, by Canvas and Blackboard


class Excusal(NamedTuple):
    student: Student
    title: str  # of the column
    assignment: str  # empty if the column is not plainly one assignment's


def among(table: Table, listed: list[Student], names: Mapping[str, list[str]]) -> Iterator[Excusal]:
    """`names` has what each assignment may be called, with its likeliest name first."""
    texts = enumerate(table.header.texts)
    columns = [Column(n, _ADDED.sub("", text)) for n, text in texts if not headings.role_of(text)]
    owners: dict[int, list[str]] = {}
    for assignment, own in names.items():
        found = next(filter(None, (called_like(columns, [name]) for name in own)), [])
        if len(found) == 1:
            owners.setdefault(found[0].index, []).append(assignment)
    for column in columns:
        first, *others = owners.get(column.index, [""])
        for student in listed:
            if any(is_excused(row[column.index]) for row in student.rows):
                yield Excusal(student, column.title, "" if others else first)
