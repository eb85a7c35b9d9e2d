"""A CSV file as someone saved it. Cells can be changed, and all other bytes stay.

An LMS may refuse a sheet whose quoting or encoding has changed, so each cell keeps its raw text.
The separator and the header row are found together, by trying each separator on the first rows.
"""

import codecs
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from grader.intake.encoding import code_page
from grader.model.errors import UsageError
from grader.model.text import plain

MAX_BYTES = 20 * 2**20
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 30  # rows
_MAX_CELL = 10_000  # characters
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# Each of these keeps a byte-order mark as a character, so it is written back too.
_BOMS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


@dataclass
class Record:
    line: int
    cells: list[str]  # as in the file, with their quotes
    end: str

    def __getitem__(self, column: int | None) -> str:
        cell = self.cells[column].strip() if column is not None and column < len(self.cells) else ""
        if len(cell) > 1 and cell[0] == cell[-1] == '"':
            cell = cell[1:-1].replace('""', '"').strip()
        return cell

    @property
    def texts(self) -> list[str]:
        return [self[column] for column in range(len(self.cells))]

    @property
    def width(self) -> int:
        """Without the empty cells at its end."""
        return max((column + 1 for column, text in enumerate(self.texts) if text), default=0)


# How much a record looks like the header, given the one after it. 0 is not at all.
HeaderScore = Callable[[Record, Record], int]


@dataclass
class Table:
    path: Path
    encoding: str
    bom: str
    separator: str
    records: list[Record]
    header: Record
    totals: set[int] = field(default_factory=set)  # the lines that sum up the others

    @property
    def rows(self) -> list[Record]:
        below = (row for row in self.records if row.line > self.header.line and row.width)
        return [row for row in below if row.line not in self.totals]

    def put(self, row: Record, column: int, number: str) -> None:
        row.cells += [""] * (column + 1 - len(row.cells))
        quotes_all = all(cell.startswith('"') for cell in row.cells if cell)
        is_quoted = quotes_all or row.cells[column].startswith('"') or self.separator in number
        row.cells[column] = f'"{number}"' if is_quoted else number

    def put_text(self, row: Record, column: int, text: str) -> None:
        row.cells += [""] * (len(self.header.cells) - len(row.cells))
        row.cells[column] = '"' + as_text(text).replace('"', '""') + '"'

    def add_row(self) -> Record:
        """An empty one, below the last that has anything in it."""
        index = next(n for n in reversed(range(len(self.records))) if self.records[n].width)
        last = self.records[index]
        last.end = last.end or self.header.end or "\r\n"
        self.records.insert(index + 1, row := Record(last.line + 1, [], last.end))
        return row

    def to_text(self) -> str:
        return "".join(self.separator.join(record.cells) + record.end for record in self.records)

    def to_bytes(self) -> bytes:
        return (self.bom + self.to_text()).encode(self.encoding)


def as_text(cell: str) -> str:
    """On one line, and such that no spreadsheet takes it for a formula."""
    text = plain(cell, _MAX_CELL).replace("\n", " ").strip()
    is_formula = unicodedata.normalize("NFKC", text).startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula else text


def read(path: Path, header_score: HeaderScore) -> Table | None:
    """None if no row looks like a header."""
    text, encoding = _decode(path)
    bom = "\ufeff" if text.startswith("\ufeff") else ""
    text = text.removeprefix(bom)
    headers = []
    for separator in _SEPARATORS:
        top = list(islice((row for row in _split(text, separator) if row.width), _HEADER_WITHIN))
        for record, following in zip(top, top[1:] + top[-1:], strict=True):
            fits = following.width <= record.width
            rank = header_score(record, following), fits, record.width, -record.line
            headers.append((rank, separator, record))
    if not any(rank[0] for rank, _, _ in headers):
        return None
    _, separator, header = max(headers, key=lambda found: found[0])
    records = list(_split(text, separator))
    table = Table(path, encoding, bom, separator, records, records[records.index(header)])
    _check(table)
    return table


def _decode(path: Path) -> tuple[str, str]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    if content.startswith(_WORKBOOKS):
        raise UsageError(f"{path} is a workbook or an archive. Save the sheet as CSV (UTF-8).")
    if len(content) > MAX_BYTES:
        raise UsageError(f"{path} is over {MAX_BYTES // 2**20} MiB, the limit for a sheet.")
    for name in _encodings(content):
        with suppress(UnicodeDecodeError):
            if "\0" not in (text := content.decode(name)):
                return text, name
    raise UsageError(f"{path} is not text in a known encoding. Save it as CSV (UTF-8).")


def _encodings(content: bytes) -> Iterator[str]:
    yield _BOMS.get(content[:2], "utf-8")
    yield code_page(content)
    yield "latin-1"  # it reads any bytes, and writes the same ones back


def _split(text: str, separator: str) -> Iterator[Record]:
    """The csv module forgets how each cell was quoted, so it cannot write a sheet back."""
    stop = re.escape(separator) + r"\r\n"
    cell = re.compile(rf'( *"(?:[^"]++|"")*+" *(?![^{stop}])|[^{stop}]*)(\r\n|[{stop}]|\Z)')
    cells: list[str] = []
    line = 1
    for found in cell.finditer(text):
        cells.append(found[1])
        if found[2] != separator:
            yield Record(line, cells, found[2])
            line += 1 + sum(each.count("\n") for each in cells)
            cells = []


def _check(table: Table) -> None:
    for row in table.rows:
        if any(cell.startswith('"') and cell.count('"') % 2 for cell in row.cells):
            raise UsageError(f"{table.path}, line {row.line}: a quotation mark is not closed.")
        if row.width > len(table.header.cells):
            raise UsageError(
                f"{table.path}, line {row.line} has {row.width} cells, but the header has "
                f"{len(table.header.cells)}. Put quotes round any cell with {table.separator!r}."
            )
