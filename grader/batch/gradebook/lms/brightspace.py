"""Brightspace's export of grades."""

import re

from grader.batch.gradebook.column import Column, choose, number, require
from grader.batch.gradebook.table import Table

# Assignment 3 Points Grade <Numeric MaxPoints:100 Weight:10>
_ITEM = re.compile(r"(.*?)\s+Points Grade\s*(<.*>)?", re.IGNORECASE | re.DOTALL)
_MAXIMUM = re.compile(r"MaxPoints:\s*([\d.,]+)", re.IGNORECASE)


def column(table: Table, wanted: str, names: list[str]) -> Column:
    require(table, "Brightspace", "OrgDefinedId", "Username")
    require(table, "Brightspace", "End-of-Line Indicator")
    columns = []
    for index, heading in enumerate(table.header.texts):
        if item := _ITEM.fullmatch(heading):
            maximum = _MAXIMUM.search(item[2] or "")
            columns.append(Column(index, item[1], number(maximum[1]) if maximum else None))
    return choose(table, columns, wanted, names)
