"""points.csv, in which staff enter points and a comment for each student and part.

Each row is for one version of the work. When the work changes, a new row is added, so nothing that
was entered is ever overwritten, and no points go to work that staff have not seen.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from grader.batch.folder import BatchFolder
from grader.batch.gradebook import table as tables
from grader.batch.gradebook import total_rows
from grader.batch.gradebook.identity import Identifier, compact
from grader.batch.gradebook.students import ROUNDED_ID, bare_id
from grader.batch.gradebook.table import Record, Table
from grader.model.atomic_write import write_atomically
from grader.model.batch import Document, Entry, Manifest, Part
from grader.model.errors import UsageError
from grader.model.result import MANUAL, Check, Result
from grader.model.text import count, plain

COLUMNS = ("id", "name", "part", "files", "possible", "points", "comment", "version")
MAX_COMMENT = 10_000  # characters
_NEEDED = ("id", "part", "points", "comment")
_NUMBER = re.compile(r"(\d+([.,]\d*)?|[.,]\d+)(E[+-]\d\d)?")
_MAX_LISTED = 20


class Entered(NamedTuple):
    row: int  # as a spreadsheet numbers it
    points: float | None
    comment: str


class Marking(NamedTuple):
    """How one part of one attempt stands."""

    name: str
    part: Part
    documents: list[Document]
    points: float | None = None
    comment: str = ""
    earlier: Entered | None = None  # the points of other work, if this has none

    @property
    def missing(self) -> list[str]:
        found = {document.wanted for document in self.documents if not document.is_guess}
        return [name for name in self.part.files if name not in found]

    @property
    def why_open(self) -> str:
        if self.earlier:
            return (
                f"The work for {self.part.title} changed after it got {self.earlier.points:g} in "
                f"row {self.earlier.row} of points.csv. Enter points in its new row."
            )
        return f"Enter the points for {self.part.title} in points.csv."


@dataclass
class _Line:
    record: Record
    version: str  # if empty, it is for the work that the batch holds now
    entered: Entered


class PointsSheet:
    def __init__(self, folder: BatchFolder, manifest: Manifest) -> None:
        self.problems: list[str] = []  # the rows that they name count as empty
        self._folder, self._manifest, self._path = folder, manifest, folder.points_file
        self._lines: dict[tuple[str, str], list[_Line]] = defaultdict(list)
        self._ids: dict[str, list[Entry]] = defaultdict(list)
        for entry in manifest.entries:
            self._ids[_id_key(entry.id)].append(entry)
        self._table = self._read() if manifest.parts and self._path.exists() else self._new()
        titles = list(map(_title, self._table.header.texts))
        self._columns = {name: titles.index(name) for name in COLUMNS if name in titles}
        numbers = {record.line: n for n, record in enumerate(self._table.records, 1)}
        for record in self._table.rows:
            try:
                self._take(record, numbers[record.line])
            except UsageError as error:
                self.problems.append(f"{self._path}, row {numbers[record.line]}: {error}")

    def require_valid(self) -> None:
        if self.problems:
            more = len(self.problems) - _MAX_LISTED
            rest = [f"And {count(more, 'more row')}."] if more > 0 else []
            raise UsageError("\n".join(self.problems[:_MAX_LISTED] + rest))

    def markings(self, attempt: Entry) -> list[Marking]:
        found = []
        for name, part in self._manifest.parts.items():
            lines, version = self._lines[attempt.id, name], _version(attempt, part)
            marking = Marking(name, part, _documents(attempt, part))
            marked = [line for line in lines if line.entered.points is not None]
            if own := [line.entered for line in marked if line.version in (version, "")]:
                marking = marking._replace(points=own[0].points, comment=own[0].comment)
            elif marked:
                marking = marking._replace(earlier=marked[-1].entered)
            found.append(marking)
        return found

    def update(self, to_mark: Iterable[tuple[Entry, list[Entry]]]) -> None:
        """Gives each entry a row for each part of those attempts. What staff typed stays."""
        table, before = self._table, self._table.to_text()
        for name in (name for name in COLUMNS if name not in self._columns):
            self._columns[name] = len(table.header.cells)
            table.header.cells.append(name)
        for entry, attempts in to_mark:
            for name, part in self._manifest.parts.items():
                self._update(entry, attempts, name, part)
        if table.to_text() != before:
            if not table.encoding.startswith("utf-16"):  # a new name may not fit a code page
                table.encoding = "utf-8"
            table.bom = "\ufeff"  # by which Excel knows the encoding
            write_atomically(self._path, table.to_bytes())

    def _update(self, entry: Entry, attempts: list[Entry], name: str, part: Part) -> None:
        wanted = {_version(attempt, part): attempt for attempt in attempts}
        lines, unused = self._lines[entry.id, name], []
        for line in lines:
            if not line.version:
                line.version = next(iter(wanted))
                self._put(line.record, version=line.version)
            if line.version in wanted and not line.record[self._columns["points"]]:
                self._put(line.record, possible=f"{part.points:g}")
            elif line.version not in wanted and self._is_empty(line):
                unused.append(line.record)
        is_marked = any(line.entered.points is not None for line in lines)
        for version, attempt in wanted.items():
            if all(line.version != version for line in lines):
                marking = Marking(name, part, _documents(attempt, part))
                files = self._files(attempt, marking)
                self._put(
                    unused.pop(0) if unused else self._table.add_row(),
                    id=entry.id,
                    name=entry.name,
                    part=name,
                    files=f"CHANGED after it was marked: {files}" if is_marked else files,
                    possible=f"{part.points:g}",
                    version=version,
                )
        if unused:
            gone = set(map(id, unused))
            self._table.records = [row for row in self._table.records if id(row) not in gone]

    def _is_empty(self, line: _Line) -> bool:
        """Of anything that staff typed, in a column of their own too."""
        ours = {n for name, n in self._columns.items() if name not in ("points", "comment")}
        return not any(text for n, text in enumerate(line.record.texts) if n not in ours)

    def _files(self, attempt: Entry, marking: Marking) -> str:
        if not attempt.has_work:
            return "nothing was handed in"
        paths = [self._folder.document_file(attempt, each) for each in marking.documents]
        if attempt.submission and not marking.part.files:
            paths = [self._folder.submission_file(attempt)]
        names = [path.relative_to(self._folder.path).as_posix() for path in paths]
        return " ".join(names + [f"({name} is missing)" for name in marking.missing])

    def _put(self, record: Record, **cells: str) -> None:
        for name, text in cells.items():
            if record[self._columns[name]].replace(",", ".") != text:
                self._table.put_text(record, self._columns[name], text)

    def _new(self) -> Table:
        header = Record(1, list(COLUMNS), "\r\n")
        return Table(self._path, "utf-8", "\ufeff", ",", [header], header)

    def _read(self) -> Table:
        table = tables.read(self._path, lambda row, _: len({*map(_title, row.texts)} & {*COLUMNS}))
        titles = list(map(_title, table.header.texts)) if table else []
        if not table or any(titles.count(name) != 1 for name in _NEEDED):
            raise UsageError(
                f"{self._path} needs one column each of {', '.join(_NEEDED)}. "
                f"Put back its header: {','.join(COLUMNS)}."
            )
        naming = [titles.index(name) for name in ("id", "name", "part") if name in titles]
        unnamed = [row for row in table.rows if not row[titles.index("part")]]
        table.totals = total_rows.among(table.rows, lambda r: {n: r[n] for n in naming if r[n]})
        table.totals &= {row.line for row in unnamed}
        return table

    def _take(self, record: Record, row: int) -> None:
        cells = {name: record[self._columns.get(name)] for name in COLUMNS}
        if _title(cells["points"]) == "points":  # the header again
            return
        try:
            name = self._part(cells["part"])
            entry = self._entry(cells["id"], cells["version"])
        except UsageError:
            if cells["points"] or cells["comment"]:
                raise
            return
        line = _Line(record, cells["version"].lower(), Entered(row, None, ""))
        lines = self._lines[entry.id, name]
        lines.append(line)
        if len(cells["comment"]) > MAX_COMMENT:
            raise UsageError(f"the comment is over {MAX_COMMENT:,} characters. Shorten it.")
        if cells["points"]:
            points = _points(cells["points"], cells["possible"], self._manifest.parts[name])
            now = _version(entry, self._manifest.parts[name])
            for other in (other for other in lines if other.entered.points is not None):
                if (other.version or now) == (line.version or now):
                    raise UsageError(
                        f"row {other.entered.row} has points for the same work. Clear one of them."
                    )
            line.entered = Entered(row, points, cells["comment"])

    def _part(self, text: str) -> str:
        parts = self._manifest.parts
        found = [text] if text in parts else [n for n in parts if compact(n) == compact(text)]
        if len(found) != 1:
            raise UsageError(
                f"there is no part {plain(text, 60)!r}. "
                f"Write {' or '.join(parts)}, or delete the row."
            )
        return found[0]

    def _entry(self, text: str, version: str) -> Entry:
        """A spreadsheet drops an id's zeros and rounds a long one. The version then tells."""
        is_rounded = ROUNDED_ID.fullmatch(text)
        found = self._manifest.entries if is_rounded else self._ids.get(_id_key(text), [])
        if is_rounded or len(found) > 1:
            own = [entry for entry in found if version.lower().startswith(_owner(entry))]
            found = own or [entry for entry in found if entry.id == text]
        if len(found) != 1:
            raise UsageError(
                f"nobody in the batch has the id {plain(text, 60)!r}. "
                "Write the id as grades.csv has it, or delete the row."
            )
        return found[0]


def with_points(result: Result, markings: list[Marking]) -> Result:
    """A copy, in which each part that is marked has its points, and its comment as its message."""
    entered = {f"{MANUAL}.{each.name}": each for each in markings if each.points is not None}

    def marked(check: Check) -> Check:
        if not (marking := entered.get(check.id)):
            return check
        score = marking.points or 0
        check = replace(check, score=score, unmeasured=0, reason=None, message=marking.comment)
        return replace(check, status="passed" if score == check.possible else "failed")

    return replace(
        result,
        checks=list(map(marked, result.checks)),
        score=round(result.score + sum(each.points or 0 for each in entered.values()), 2),
        unmeasured=round(result.unmeasured - sum(e.part.points for e in entered.values()), 2),
    )


def _points(text: str, possible: str, part: Part) -> float:
    fix = f"Write a number from 0 to {part.points:g}"
    if (points := _number(text)) is None:
        raise UsageError(f"the points are {plain(text, 60)!r}. {fix}, and put words under comment.")
    if _number(possible) not in (None, part.points):
        raise UsageError(
            f"it was marked out of {possible}, and {part.title} now has {part.points:g} points. "
            f"{fix}, and {part.points:g} under possible."
        )
    if points > part.points:
        raise UsageError(f"{text} is over the maximum of {part.title}. {fix}.")
    return points


def _number(text: str) -> float | None:
    text = text.lstrip("'").strip()
    return round(float(text.replace(",", ".")), 2) if _NUMBER.fullmatch(text) else None


def _title(heading: str) -> str:
    return compact(heading).replace("comments", "comment")


def _id_key(text: str) -> str:
    return Identifier("", bare_id(text)).key


def _documents(attempt: Entry, part: Part) -> list[Document]:
    return [document for document in attempt.documents if document.wanted in part.files]


def _owner(entry: Entry) -> str:
    """It starts with a letter, so that no spreadsheet takes it for a number."""
    return f"v{_hash(entry.id)}-"


def _version(attempt: Entry, part: Part) -> str:
    """A part with no files is about the code."""
    files = sorted(document.file for document in _documents(attempt, part))
    return _owner(attempt) + _hash(" ".join(files) if part.files else attempt.submission)


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
