"""Rows of a roster or a sheet that sum up the class, and are nobody's."""

import math
from collections.abc import Callable

from grader.batch.gradebook.column import number
from grader.batch.gradebook.identity import words
from grader.batch.gradebook.table import Record

# As `words` spells them.
_LABELS = """total totals totaux totale totales totaal subtotal average averages avg median minimum
    maximum deviation stdev stddev count summe gesamt gesamtergebnis gesamtsumme durchschnitt
    mittelwert anzahl somme moyenne promedio итог итого всего среднее сумма 合计 总计 汇总 平均
    平均分 平均值 合計"""
_ALSO_NAMES = {"sum", "mean", "max", "min", "high", "low", "highest", "lowest", "students"}
_FILLERS = """class course overall grand group section standard std of all the number score scores
    grade grades points general"""
_SURE = set(_LABELS.split())
_KNOWN = _SURE | _ALSO_NAMES | set(_FILLERS.split())

# The names and ids in a row, by column.
Identifying = Callable[[Record], dict[int, str]]


def among(rows: list[Record], identifying: Identifying) -> set[int]:
    """Their line numbers. Max and Sum are names too, so such a row must also lack an id."""
    cells = {row.line: identifying(row) for row in rows}
    labels = {line: _label(list(own.values())) for line, own in cells.items()}
    found = {line for line, label in labels.items() if label & _SURE}
    others = [row for row in rows if not labels[row.line]]
    sizes = sorted(len(cells[row.line]) for row in others)
    usual = sizes[len(sizes) // 2] if sizes else 0
    for row in (row for row in rows if 0 < len(cells[row.line]) < usual):
        if labels[row.line] or (row is rows[-1] and _sums_up(row, others, cells[row.line])):
            found.add(row.line)
    return found


def _label(texts: list[str]) -> set[str]:
    """Its words, if a row's names and ids hold only such words, and numbers apart from them."""
    text = " ".join(texts)
    found = {word for word in words(text) if not word.isdigit()} - {"n"}
    is_label = found <= _KNOWN and "@" not in text
    return found & (_SURE | _ALSO_NAMES) if is_label else set()


def _sums_up(row: Record, rows: list[Record], ids: dict[int, str]) -> bool:
    """In any language: one of its numbers is the sum or the mean of the column above."""
    for column, text in enumerate(row.texts):
        above = [number(other[column]) for other in rows if other is not row]
        values = [value for value in above if value is not None]
        own = None if column in ids else number(text)
        if own is not None and len(values) > 1 and own not in values:
            figures = (sum(values), sum(values) / len(values))
            if any(math.isclose(own, figure, abs_tol=0.051) for figure in figures):
                return True
    return False
