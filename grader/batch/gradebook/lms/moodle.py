"""Moodle's offline grading worksheet."""

import re
from dataclasses import replace

from grader.batch.gradebook import headings
from grader.batch.gradebook.column import Column, choose, number, require
from grader.batch.gradebook.identity import compact
from grader.batch.gradebook.students import Student
from grader.batch.gradebook.table import Record, Table
from grader.model.batch import Entry
from grader.model.errors import UsageError


def column(table: Table, wanted: str, names: list[str]) -> Column:
    if not headings.is_worksheet(table.header, table.rows[0]):
        raise UsageError(
            f"{table.path} does not begin with identifiers such as Participant 7001. "
            "Give --sheet the assignment's grading worksheet."
        )
    titles = {compact(text): index for index, text in enumerate(table.header.texts)}
    if "identifier" in titles and "grade" in titles:
        require(table, "Moodle", "Last modified (grade)")
    columns = [Column(index, text) for index, text in enumerate(table.header.texts) if index]
    grade = choose(table, columns, wanted, ["Grade"])
    if "scale" in titles:
        raise UsageError(f"{table.path} grades on a scale. Set the assignment to use points.")
    # In any language, the maximum follows the grade.
    maximum = _maximum(table, titles.get("maximumgrade", grade.index + 1))

    def row_problem(row: Record) -> str:
        is_locked = compact(row[titles.get("gradecanbechanged")]) == "no"
        return "The grade is locked in Moodle." if is_locked else ""

    return replace(grade, maximum=maximum, is_capped=True, row_problem=row_problem)


def _maximum(table: Table, column: int) -> float:
    """Moodle drops a grade above it without a word, so it is never guessed."""
    rows = [row for row in table.rows if headings.participant_id(row[0])]
    lines = {number(row[column]): row.line for row in reversed(rows) if row[column]}
    if len(lines) > 1:
        first, second, *_ = sorted(lines.values())
        raise UsageError(f"{table.path}: lines {first} and {second} differ in the maximum grade.")
    if not (maximum := next(iter(lines), None)) or maximum < 0:
        raise UsageError(
            f"{table.path} states no maximum grade. Give --sheet the worksheet as Moodle writes it."
        )
    return maximum


def feedback_name(source: str, entry: Entry, student: Student) -> str:
    """Where teams hand in, Moodle reads the number as a group's. Only its own download has that."""
    own = next((each.value for each in student.ids if each.kind == "moodle"), "")
    downloaded = entry.id if source == "moodle" and entry.id.isdecimal() else ""
    if entry.is_team or student.groups:
        # An older Moodle gives each member a copy, and then reads the member's number.
        number = downloaded if entry.is_team or downloaded == own else ""
    else:
        number = own
    name = re.sub(r"[\W_]+", " ", entry.name if entry.is_team else student.name).strip()
    folder = f"{name or 'Participant'}_{number}_assignsubmission_file"
    return f"{folder}/feedback.html" if number else ""
