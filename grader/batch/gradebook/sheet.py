"""Enters marks in one column of an LMS's sheet."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from grader.batch.gradebook.column import Column, is_excused, number
from grader.batch.gradebook.marks import Mark
from grader.batch.gradebook.table import Record, Table


@dataclass
class Sheet:
    table: Table
    column: Column
    possible: float
    notes: list[str] = field(default_factory=list)

    def fill(self, marks: list[Mark]) -> None:
        """Afterwards only the marks that were entered have a score."""
        maximum = self.column.maximum
        if maximum and maximum != self.possible:
            self.notes.append(f"Scaled from {self.possible:g} points to the sheet's {maximum:g}.")
        elif not maximum:
            self.notes.append(f"The sheet states no maximum. Grades are out of {self.possible:g}.")
        for line in sorted(self.table.totals):
            self.notes.append(f"Line {line} sums up the class, and is left as it was.")
        decimal_mark = _decimal_mark(self.table, self.column)
        for mark in marks:
            student = mark.recipient.match.student
            for row in student.rows if student else []:
                if mark.score is not None and self._may_enter(mark, row):
                    self._enter(mark, row, mark.score, decimal_mark)

    def _may_enter(self, mark: Mark, row: Record) -> bool:
        old = row[self.column.index]
        stays_excused = is_excused(old) and not mark.is_override
        if stays_excused or (mark.is_for_absence and old not in ("", "-")):
            mark.score, mark.reason = None, f"Kept the sheet's {old}."
            self._note(mark, mark.reason)
        elif old.upper() == "N/A":
            mark.withhold("The sheet says N/A: the assignment is not theirs.")
        elif row_problem := self.column.row_problem(row):
            mark.withhold(row_problem)
        return mark.score is not None

    def _enter(self, mark: Mark, row: Record, score: float, decimal_mark: str) -> None:
        maximum, old = self.column.maximum, row[self.column.index]
        points = round(score * (maximum or self.possible) / self.possible, 2)
        if maximum and points > maximum and self.column.is_capped:
            self._note(mark, f"Lowered {points:g} to {maximum:g}: the LMS skips a higher grade.")
            points = maximum
        elif maximum and points > maximum:
            self._note(mark, f"{points:g} is above the maximum. Check that the LMS keeps it.")
        if number(old) != points:
            if number(old) is not None or is_excused(old):
                self._note(mark, f"Replaced the sheet's {old} with {points:g}.")
            self.table.put(row, self.column.index, f"{points:.2f}".replace(".", decimal_mark))

    def _note(self, mark: Mark, text: str) -> None:
        self.notes.append(f"{mark.recipient.label}: {text}")


def withhold_unmatched(marks: list[Mark], fix: str = "The policy's same_as can say.") -> None:
    """Withholds a grade that has no row, and grades that differ but share a row."""
    by_student = defaultdict(list)
    for mark in marks:
        found = mark.recipient.match
        if found.student:
            by_student[id(found.student)].append(mark)
        elif mark.score is not None and mark.is_for_absence:
            mark.score = None
        elif mark.score is not None:
            lines = ", ".join(str(student.rows[0].line) for student in found.candidates)
            problem = f"the match with line {lines} is in doubt" if lines else "has no row"
            mark.withhold(f"Scored {mark.score:.4g}, but {problem}. {fix}")
        elif mark.is_left_out:
            mark.reason += " No row of the sheet is known to be theirs."
    for own in by_student.values():
        own = [mark for mark in own if mark.score is not None or mark.is_left_out]
        if len({mark.score for mark in own}) > 1:
            ids = " and ".join(mark.recipient.entry.id for mark in own)
            for mark in own:
                mark.withhold(f"Is in {ids}, whose grades differ. The policy can leave one out.")


def _decimal_mark(table: Table, column: Column) -> str:
    """As in this column, or else in the others. Where ; separates, decimals have a comma."""
    rows = table.rows
    own = [row[column.index] for row in rows]
    for cells in (own, [text for row in rows for text in row.texts]):
        found = [match[1] for text in cells if (match := re.fullmatch(r"\d+([.,])\d\d?", text))]
        if found:
            return max(".,", key=found.count)
    return "," if table.separator == ";" else "."
