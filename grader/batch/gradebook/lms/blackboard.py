"""A download of Blackboard's Grade Center."""

import re

from grader.batch.gradebook.column import Column, choose, number, require
from grader.batch.gradebook.table import Table

# Assignment 3 [Total Pts: 100 Score] |123456
_HEADING = re.compile(r"(?P<title>.*?)\s*(\[(?P<points>[^\[]*)\])?\s*(?P<id>\|\d+)?", re.DOTALL)
_NOT_POINTS = re.compile(r"percentage|letter|complete|text", re.IGNORECASE)


def column(table: Table, wanted: str, names: list[str]) -> Column:
    require(table, "Blackboard", "Username")
    columns = []
    for index, heading in enumerate(table.header.texts):
        if parts := _HEADING.fullmatch(heading):
            points = parts["points"] or ""
            problem = ""
            if not parts["id"]:
                problem = "It ends in no |number, so Blackboard would make a new column of text."
            elif _NOT_POINTS.search(points):
                problem = "It does not show points. Set its primary display to Score."
            maximum = re.search(r"\d[\d.,]*", points)
            stated = number(re.sub(r",(?=\d{3}\b)", "", maximum[0])) if maximum else None
            columns.append(Column(index, parts["title"], stated, problem))
    return choose(table, columns, wanted, names)
