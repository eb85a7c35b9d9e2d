"""Reads a batch's folder. A grade counts only if it is of the entry's present submission."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from grader.model.batch import Document, Entry, Manifest
from grader.model.errors import UsageError
from grader.model.result import Result

ROSTER, POLICY = "roster.csv", "policy.toml"  # in given/
REPLACED = "replaced"  # the folder of earlier work and other attempts, with their results
PARTS = ("results", "reports", "submissions", "given", REPLACED)
OWN_NAMES = (
    "batch.json",
    "index.html",
    "grades.csv",
    "points.csv",
    "history.json",
    "files",
    *PARTS,
)
ROUNDING = 0.05  # of points, which each check rounds by itself

Status = Literal[
    "graded",  # every point was given or lost
    "unmarked",  # only points that staff enter are open
    "unmeasured",  # some points lacked a GPU, and no other check is open
    "review",  # some points are unmeasured for a reason that staff must look at
    "missing",  # nothing was handed in
    "refused",  # what was handed in cannot be graded
    "fault",  # the machine failed every time, or the stored result is damaged
    "pending",  # the batch stopped before it came to this one
]


class Row(NamedTuple):
    entry: Entry
    status: Status
    result: Result | None  # for the first four statuses
    damage: str = ""  # why the stored result is not believed

    @classmethod
    def of(cls, entry: Entry, result: Result) -> "Row":
        reasons = {check.reason for check in result.checks if check.unmeasured}
        if not reasons - {"manual"}:
            return cls(entry, "unmarked" if reasons else "graded", result)
        is_routine = reasons <= {"hardware", "manual"} and not entry.fault
        return cls(entry, "unmeasured" if is_routine else "review", result)

    @property
    def reason(self) -> str:
        """Why the grade is not final, or nothing."""
        if self.result:
            open_ = [check for check in self.result.checks if check.unmeasured]
            open_.sort(key=lambda check: check.is_for_later)
            return (self.entry.fault or open_[0].message) if open_ else ""
        if self.status == "missing":
            return "Nothing was handed in."
        if self.damage:
            return f"The stored result {self.damage}. Run the batch again, to grade it afresh."
        return self.entry.refusal or self.entry.fault or "Not graded yet. Run the batch again."


@dataclass(frozen=True)
class BatchFolder:
    path: Path

    @property
    def manifest_file(self) -> Path:
        return self.path / "batch.json"

    @property
    def points_file(self) -> Path:
        return self.path / "points.csv"

    @property
    def history_file(self) -> Path:
        return self.path / "history.json"

    def result_file(self, entry: Entry) -> Path:
        if entry.is_other:
            return self.replaced_file(entry, ".json")
        return self.path / "results" / f"{entry.id}.json"

    def report_file(self, entry: Entry) -> Path:
        """Of the attempt that counts."""
        return self.path / "reports" / f"{entry.id}.html"

    def submission_file(self, entry: Entry) -> Path:
        """The files that were graded, as a zip that `grade` takes."""
        if entry.is_other:
            return self.replaced_file(entry, ".zip")
        return self.path / "submissions" / f"{entry.id}.zip"

    def replaced_file(self, entry: Entry, suffix: str) -> Path:
        return self.path / REPLACED / f"{entry.id}-{entry.submission[:8]}{suffix}"

    def document_file(self, entry: Entry, document: Document) -> Path:
        return self.path / "files" / entry.id / document.file

    def given(self, name: str) -> Path:
        """A copy of a file that a run was given, for the runs after it."""
        return self.path / "given" / name

    def remembered(self, name: str) -> Path | None:
        return self.given(name) if self.given(name).exists() else None

    def manifest(self) -> Manifest:
        try:
            return msgspec.json.decode(self.manifest_file.read_bytes(), type=Manifest)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise UsageError(
                f"{self.path} is not a batch: it has no batch.json. Give the --out of grade batch."
            ) from error
        except OSError as error:
            raise UsageError(f"Cannot read {self.manifest_file}: {error.strerror}.") from error
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise UsageError(
                f"{self.manifest_file} is damaged, or from a later version of grade: {error}"
            ) from error

    def rows(self, manifest: Manifest) -> Iterator[Row]:
        """One at a time, since a result with its pictures is large."""
        return (self.row(manifest, entry) for entry in manifest.entries)

    def row(self, manifest: Manifest, entry: Entry) -> Row:
        if not entry.submission:
            return Row(entry, "refused" if entry.refusal else "missing", None)
        try:
            result = self._current_result(manifest, entry)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            return Row(entry, "fault", None, f"is damaged: {error}")
        if result is None:
            return Row(entry, "fault" if entry.fault else "pending", None)
        if problem := _impossibility(result, manifest.possible):
            return Row(entry, "fault", None, f"is impossible: {problem}")
        return Row.of(entry, result)

    def _current_result(self, manifest: Manifest, entry: Entry) -> Result | None:
        path = self.result_file(entry)
        try:
            result = msgspec.json.decode(path.read_bytes(), type=Result)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
        if result.provenance is msgspec.UNSET:
            return None
        made_from = result.provenance.submission, result.provenance.assignment, result.seed
        wanted = entry.submission, manifest.assignment_hash, manifest.seed
        return result if made_from == wanted else None


def _impossibility(result: Result, possible: float) -> str:
    """`possible` is the batch's, which is 0 until the reference has been graded."""
    if possible and abs(result.possible - possible) > ROUNDING:
        return f"it is out of {result.possible:g} points, and the batch out of {possible:g}"
    if not all(
        0 <= part <= result.possible + ROUNDING for part in (result.score, result.unmeasured)
    ):
        open_ = f", with {result.unmeasured:g} unmeasured" if result.unmeasured else ""
        return f"it scores {result.score:g} of {result.possible:g}{open_}"
    return ""
