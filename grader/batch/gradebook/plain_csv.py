"""Gradebooks as plain CSV."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Sequence

from grader.batch.folder import BatchFolder, Row
from grader.model.atomic_write import write_atomically
from grader.model.text import plain

Cell = str | float | bool | None
COLUMNS = ("id", "name", "score", "possible", "unmeasured", "late", "status", "reason")


def write_grades(folder: BatchFolder) -> None:
    """grades.csv: what each entry scored, before any policy."""
    manifest = folder.manifest()
    rows = (_cells(row, manifest.possible) for row in folder.rows(manifest))
    write_atomically(folder.path / "grades.csv", as_csv((*COLUMNS, "notes"), rows))


def as_csv(columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(columns)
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
    text = plain(cell or "").replace("\n", " ").strip()
    is_formula = unicodedata.normalize("NFKC", text).startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula else text
