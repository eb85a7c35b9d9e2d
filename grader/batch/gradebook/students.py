"""The students that a roster or an LMS's sheet lists."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import product
from pathlib import Path

from grader.batch.gradebook import headings, total_rows
from grader.batch.gradebook import table as tables
from grader.batch.gradebook.identity import Identifier, Identity, compact, words
from grader.batch.gradebook.table import Record, Table
from grader.model.errors import UsageError

_DATES = ("%A, %d %B %Y, ", "%A, %B %d, %Y, ", "%A, %B %d %Y, ")
_CLOCKS = ("%I:%M %p", "%H:%M")
ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)  # by a spreadsheet


@dataclass
class Student(Identity):
    rows: list[Record]  # several, if the file repeats them
    groups: list[str]
    submitted_at: datetime | None  # only Moodle's worksheet has these three
    has_extension: bool
    is_late: bool

    @property
    def is_test_student(self) -> bool:
        """Canvas lists its "student view" with the class."""
        return compact(self.name) in ("studenttest", "teststudent")


def read(path: Path) -> tuple[Table, list[Student]]:
    table = tables.read(path, headings.header_score)
    if table is None:
        raise UsageError(
            f"{path} has no header row with a column such as "
            "ID, Student number, Username, Email or Name."
        )
    _set_totals_aside(table)
    roles = _roles(table)
    students: dict[object, Student] = {}
    for row in table.rows:
        student = _student(table, row, roles)
        own = {"canvas", "moodle"} & set(roles)  # which all but a row such as Points Possible have
        is_not_a_student = own and not any(each.kind in own for each in student.ids)
        is_anyone = any(map(compact, (student.name, *(each.value for each in student.ids))))
        if is_anyone and not is_not_a_student and row.texts != table.header.texts:
            key = (student.name, *student.ids) if student.ids else row.line
            if (first := students.setdefault(key, student)) is not student:
                first.rows.append(row)
                first.groups += student.groups
    if not students:
        raise UsageError(f"{path} lists no students under its header on line {table.header.line}.")
    return table, list(students.values())


def _set_totals_aside(table: Table) -> None:
    """Before the columns' roles are found, since those depend on the first row."""
    roles = map(headings.role_of, table.header.texts)
    personal = (*headings.ID_ROLES, "name", "first", "last")
    columns = [index for index, role in enumerate(roles) if role in personal or not index]

    def identifying(row: Record) -> dict[int, str]:
        return {column: row[column] for column in columns if compact(row[column])}

    table.totals = total_rows.among(table.rows, identifying)


def _roles(table: Table) -> list[str]:
    roles = [headings.role_of(text) for text in table.header.texts]
    titles = [compact(text) for text in table.header.texts]
    rows = table.rows
    if rows and headings.is_worksheet(table.header, rows[0]):
        roles[0] = "moodle"
        # Under an unknown heading, names differ from row to row and a status does not.
        is_unnamed = not {"name", "first", "last"} & set(roles) and roles[1:2] == [""]
        if is_unnamed and len({row[1] for row in rows}) > len(rows) / 2:
            roles[1] = "name"
    elif "canvasid" in titles:
        roles[titles.index("canvasid")] = "canvas"
    elif "id" in titles and "section" in titles and titles[0] in ("student", "lastname"):
        roles[titles.index("id")] = "canvas"
    if "name" in roles and "first" in roles and "last" not in roles:
        roles[roles.index("name")] = "last"
    return roles


def _student(table: Table, row: Record, roles: list[str]) -> Student:
    cells = [(role, _unwrapped(row[column])) for column, role in enumerate(roles) if role]
    cells = [(role, text) for role, text in cells if text not in ("", "-", "#", "N/A", "n/a")]
    first_of = dict(reversed(cells))
    ids = []
    for role, text in cells:
        if role == "moodle" and (number := headings.participant_id(text)):
            ids.append(Identifier(role, number))
        elif role in (*headings.ID_ROLES, "canvas"):
            if ROUNDED_ID.fullmatch(text):
                raise UsageError(
                    f"{table.path}, line {row.line}: a spreadsheet rounded an id to {text}. "
                    "Download the file again, or format that column as text."
                )
            ids.append(Identifier.parse(_without_format(text), "" if role == "id" else role))
    parts = f"{first_of.get('first', '')} {first_of.get('last', '')}".strip()
    group = first_of.get("group", "")
    groups = [group, *group.split(",")] if group else []
    time = _time(first_of.get("time", ""))
    status = words(first_of.get("status", "")) if "moodle" in roles else ()
    name = first_of.get("name", parts)
    return Student(name, ids, [row], groups, time, "extension" in status, "late" in status)


def bare_id(text: str) -> str:
    """Without what a spreadsheet or an LMS has added."""
    return _without_format(_unwrapped(text))


def _unwrapped(text: str) -> str:
    found = re.fullmatch(r'="(.*)"', text)
    return " ".join((found[1] if found else text).split())


def _without_format(text: str) -> str:
    """Brightspace puts # before an id, and a spreadsheet may take one for a number."""
    text = text.lstrip("#'")
    if re.fullmatch(r"\d{1,3}([,. ]\d{3})+", text):
        return re.sub(r"\D", "", text)
    return re.sub(r"^(\d+)[.,]00?$", r"\1", text)


def _time(text: str) -> datetime | None:
    """None unless the month is spelt out in English, or the form is ISO's."""
    if not text:
        return None
    for date, clock in product(_DATES, _CLOCKS):
        with suppress(ValueError):
            return datetime.strptime(text, date + clock)
    with suppress(ValueError):
        return datetime.fromisoformat(text) if ":" in text else None
    return None
