"""Gradebooks as plain CSV."""

import csv
import io
from collections.abc import Iterable, Sequence

from grader.batch.folder import BatchFolder, Row
from grader.batch.gradebook.standings import standings
from grader.batch.gradebook.table import as_text
from grader.model.atomic_write import write_atomically

Cell = str | float | bool | None
COLUMNS = ("id", "name", "score", "possible", "unmeasured", "late", "status", "reason")


def write_grades(folder: BatchFolder) -> None:
    """grades.csv: what each entry scored, before penalties and overrides."""
    manifest = folder.manifest()
    rows = (_cells(each.row, manifest.possible) for each in standings(folder, manifest))
    write_atomically(folder.path / "grades.csv", as_csv((*COLUMNS, "notes"), rows))


def as_csv(columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(map(as_text, columns))
    # All text is quoted, since a spreadsheet may split a cell at a semicolon.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_written(cell) for cell in row] for row in rows)
    return text.getvalue().encode()


def _cells(row: Row, possible: float) -> list[Cell]:
    entry, result = row.entry, row.result
    score, unmeasured = (result.score, result.unmeasured) if result else (None, None)
    state = [entry.late, row.status, row.reason, " ".join(entry.notes)]
    return [entry.id, entry.name, score, possible, unmeasured, *state]


def _written(cell: Cell) -> str | float:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, int | float):
        return int(cell) if cell == int(cell) else round(cell, 2)
    return as_text(cell or "")
