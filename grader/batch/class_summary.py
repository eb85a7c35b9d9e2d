"""What the class page says of a batch's rows. Only a few facts of each result are kept."""

import statistics
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from grader.batch.folder import Row, Status
from grader.batch.gradebook.points_sheet import Marking
from grader.intake.exports.chosen_attempt import ROUTINE
from grader.model.batch import Entry
from grader.model.codes import Code
from grader.model.finding import Finding
from grader.model.result import Result
from grader.model.text import plain

BINS = 10
STATUSES: dict[Status, str] = {
    "graded": "graded",
    "unmarked": "to be marked by staff",
    "unmeasured": "graded with no GPU",
    "review": "to review",
    "fault": "machine fault",
    "refused": "refused",
    "pending": "not graded yet",
    "missing": "missing",
}
_FINAL = ("graded", "unmarked", "unmeasured")
# These say how the work was handed in or run, not what the class has to learn.
_NOT_A_MISTAKE = {Code.UNSUPPORTED, Code.MISSING_FILE, Code.CHOSEN_FILE, Code.SKIPPED_COMMAND}
# The mark stands, but it may come from a slow machine or from the wrong file.
_WORTH_A_LOOK: dict[str, str] = {
    Code.TIMEOUT: "timed out",
    Code.MISSING_FILE: "file not found",
    Code.CHOSEN_FILE: "file chosen",
}
_KINDS = [*STATUSES.values(), *_WORTH_A_LOOK.values(), "changed", "file missing", "note"]
_MAX_TEXT = 600


class Line(NamedTuple):
    entry: Entry
    status: Status
    score: float | None = None
    unmeasured: float = 0
    first_error: str = ""
    unmarked: float = 0  # of the unmeasured points

    @property
    def needs_gpu(self) -> float:
        return round(self.unmeasured - self.unmarked, 2)


class Timing(NamedTuple):
    entry: Entry
    ms: float
    speedup: float  # over one CPU core
    relative: float  # to the reference on the same card: above 1 is faster


class Bin(NamedTuple):
    start: float
    end: float
    entries: int


@dataclass
class CommonFinding:
    """The submissions that have a finding of one code."""

    code: str
    is_error: bool
    entries: list[Entry] = field(default_factory=list)
    hints: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # a message for each hint

    @property
    def hint(self) -> str:
        return max(self.hints, key=lambda hint: (bool(hint), self.hints[hint]))


@dataclass
class Summary:
    possible: float
    lines: list[Line] = field(default_factory=list)
    markings: list[tuple[Entry, Marking]] = field(default_factory=list)
    _timings: list[Timing] = field(default_factory=list)
    _common: dict[tuple[str, bool], CommonFinding] = field(default_factory=dict)
    _concerns: dict[tuple[str, str], list[Entry]] = field(default_factory=dict)

    def add(self, row: Row, markings: list[Marking]) -> None:
        for marking in markings:
            if row.entry.has_work or marking.points is not None:
                self._add_marking(row.entry, marking)
        if row.status not in _FINAL:
            self._concern(STATUSES[row.status], row.reason, row.entry)
        for note in row.entry.notes:
            if not note.startswith(ROUTINE):
                self._concern("note", note, row.entry)
        if row.result:
            self._add_result(row, row.result)
        else:
            self.lines.append(Line(row.entry, row.status))

    def _add_marking(self, entry: Entry, marking: Marking) -> None:
        self.markings.append((entry, marking))
        if marking.earlier:
            self._concern("changed", marking.why_open, entry)
        for name in marking.missing if marking.points is None else ():
            self._concern("file missing", f"There is no {name}.", entry)

    def _add_result(self, row: Row, result: Result) -> None:
        firsts = {(item.code, item.severity): item for item in reversed(result.findings)}
        for finding in firsts.values():
            if finding.code in _WORTH_A_LOOK and result.lost:
                self._concern(_WORTH_A_LOOK[finding.code], finding.message, row.entry)
            if finding.code not in _NOT_A_MISTAKE:
                self._count_finding(finding, row.entry)
        error = next((item.code for item in result.findings if item.severity == "error"), "")
        self.lines.append(
            Line(row.entry, row.status, result.score, result.unmeasured, error, result.unmarked)
        )
        if (speed := result.speed) and row.status in _FINAL and (ms := speed.student_ms) > 0:
            self._timings.append(Timing(row.entry, ms, speed.cpu_ms / ms, speed.reference_ms / ms))

    def _concern(self, kind: str, text: str, entry: Entry) -> None:
        self._concerns.setdefault((kind, plain(text, _MAX_TEXT)), []).append(entry)

    def _count_finding(self, finding: Finding, entry: Entry) -> None:
        key = finding.code, finding.severity == "error"
        common = self._common.setdefault(key, CommonFinding(*key))
        hint = plain(finding.hint, _MAX_TEXT)
        common.entries.append(entry)
        common.hints[hint] += 1
        common.examples.setdefault(hint, plain(finding.message, _MAX_TEXT))

    @property
    def statuses(self) -> list[tuple[str, int]]:
        counts = Counter(line.status for line in self.lines)
        return [(words, counts[status]) for status, words in STATUSES.items() if counts[status]]

    @property
    def scores(self) -> list[float]:
        """Without those that staff must still review."""
        return [line.score or 0 for line in self.lines if line.status in _FINAL]

    @property
    def median(self) -> float:
        return statistics.median(self.scores)

    @property
    def distribution(self) -> list[Bin]:
        """From the top. Each holds its start, and the top one holds its end too."""
        step = self.possible / BINS
        counts = Counter(min(int(round(score / step, 6)), BINS - 1) for score in self.scores)
        return [Bin(n * step, (n + 1) * step, counts[n]) for n in reversed(range(BINS))]

    @property
    def common_findings(self) -> list[CommonFinding]:
        found = self._common.values()
        return sorted(found, key=lambda item: (not item.is_error, -len(item.entries), item.code))

    @property
    def ranking(self) -> list[Timing]:
        """Against the reference, since cards and sizes may differ within a batch."""
        return sorted(self._timings, key=lambda timing: -timing.relative)

    @property
    def concerns(self) -> list[tuple[str, str, list[Entry]]]:
        """The kind, the reason, and everyone to whom it applies."""
        found = [(*key, entries) for key, entries in self._concerns.items()]
        return sorted(found, key=lambda concern: _KINDS.index(concern[0]))
