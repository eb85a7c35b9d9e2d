"""Canvas's gradebook export."""

import re

from grader.batch.gradebook.column import Column, choose, number, require
from grader.batch.gradebook.identity import compact
from grader.batch.gradebook.students import Student
from grader.batch.gradebook.table import Table
from grader.model.batch import Entry

_ASSIGNMENT = re.compile(r"(.*?)\s*\(\d+\)", re.DOTALL)
_TOTAL = re.compile(r"(Current|Final) (Score|Points|Grade)")


def column(table: Table, wanted: str, names: list[str]) -> Column:
    require(table, "Canvas", "ID")
    require(table, "Canvas", "Section")
    points = next((row for row in table.rows if "pointspossible" in compact(row[0])), None)
    first = [compact(text) for text in table.header.texts].index("section") + 1
    columns = []
    for index, heading in enumerate(table.header.texts[first:], first):
        known = _ASSIGNMENT.fullmatch(heading)
        is_total = bool(_TOTAL.search(heading))
        if heading and (known or not is_total):
            problem = "Canvas takes it for a total and skips it. Rename the assignment." * is_total
            maximum = number(points[index]) if points else None
            columns.append(Column(index, known[1] if known else heading, maximum, problem))
    return choose(table, columns, wanted, names)


def feedback_name(source: str, entry: Entry, student: Student) -> str:
    """Canvas takes the first two numbers between underscores for the user and the attachment."""
    if source != "canvas" or not entry.feedback_prefix:
        return ""
    *name, user, attachment = entry.feedback_prefix.rstrip("_").split("_")
    name = [f"no{part}" if part.isdecimal() else part for part in name]  # as in team_7
    return "_".join([*name, user, attachment, "feedback.html"])
