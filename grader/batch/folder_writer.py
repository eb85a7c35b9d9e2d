"""Writes to a batch's folder, in an order that leaves it consistent wherever the batch stops."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from grader.batch import file_bundle, retries
from grader.batch.folder import OWN_NAMES, PARTS, BatchFolder, Row
from grader.batch.job import Outcome
from grader.course.parsing import as_json
from grader.model.atomic_write import TEMPORARY_FILES, write_atomically
from grader.model.batch import Entry, Manifest
from grader.model.errors import GraderFault, UsageError
from grader.model.result import Result
from grader.model.text import plain
from grader.report import html, output_folder

_LOCK = ".grade-lock"


@contextmanager
def locked(path: Path) -> Iterator[BatchFolder]:
    """For one batch at a time. The lock ends with the process, however that ends."""
    folder = BatchFolder(path)
    output_folder.prepare(path)
    if not (folder.manifest_file.exists() or (path / _LOCK).exists()):
        for name in (name for name in OWN_NAMES if (path / name).exists()):
            raise UsageError(f"{path} is not a batch, but holds {name}. Give another --out.")
    with (path / _LOCK).open("ab") as lock:
        try:
            _lock(lock.fileno())
        except (BlockingIOError, PermissionError) as error:
            raise UsageError(f"Another batch is running in {path}. Wait for it to end.") from error
        except OSError as error:
            raise UsageError(f"Cannot lock {path}: {error.strerror}. Use another disk.") from error
        for place in (path, *(path / part for part in PARTS)):
            output_folder.prepare(place)
            for temporary in place.glob(TEMPORARY_FILES):
                temporary.unlink()
        yield folder


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


class FolderWriter:
    def __init__(self, folder: BatchFolder, manifest: Manifest, total: float = 0) -> None:
        self._total = total  # that the checks and the manual parts must add up to
        self.folder = folder
        self.manifest = manifest

    def save(self) -> None:
        write_atomically(self.folder.manifest_file, as_json(self.manifest))

    def set_possible(self, points: float) -> None:
        if self.manifest.parts and self._total and abs(points - self._total) >= 0.005:
            by_hand = sum(part.points for part in self.manifest.parts.values())
            raise UsageError(
                f"The checks have {points - by_hand:g} points and [manual] has {by_hand:g}, but "
                f"total is {self._total:g}. In assignment.toml write total = {points:g}, or take "
                "the difference from the checks."
            )
        if self.manifest.possible != points:
            self.manifest.possible = points
            self.save()

    def submission(self, entry: Entry) -> bytes:
        path = self.folder.submission_file(entry)
        with suppress(OSError):
            if file_bundle.sha256(content := path.read_bytes()) == entry.submission:
                return content
        raise GraderFault(f"{path} has been changed or removed. Run the batch again.")

    def stored_result(self, entry: Entry) -> Result | None:
        return self.folder.row(self.manifest, entry).result

    def save_result(self, entry: Entry, outcome: Outcome) -> None:
        """The old report goes first, so that it never stands beside a newer result."""
        report = self.folder.report_file(entry)
        report.unlink(missing_ok=True)
        write_atomically(self.folder.result_file(entry), outcome.result)
        if outcome.report and not (entry.is_other or entry.others):
            write_atomically(report, outcome.report)
        if entry.fault:
            entry.fault = ""
            self.save()

    def restore_report(self, row: Row) -> None:
        """The page is made from the result alone, so a missing one needs no grading.

        Staff's points, and which attempt counts, can change while the results do not.
        """
        path, may_be_stale = (
            self.folder.report_file(row.entry),
            self.manifest.parts or row.entry.others,
        )
        if row.result and (may_be_stale or not path.exists()):
            write_atomically(path, html.render(row.result).encode())

    def refuse(self, entry: Entry, reason: str) -> None:
        entry.refusal, entry.submission, entry.fault = plain(reason, 500), "", ""
        self.save()

    def give_up(self, entry: Entry, problem: str, outcome: Outcome | None) -> None:
        """After the last try. Keeps this outcome or the stored one, whichever measured more."""
        known = self.stored_result(entry)
        if outcome and (not known or retries.result_of(outcome).unmeasured <= known.unmeasured):
            self.save_result(entry, outcome)
        else:
            entry.fault = plain(f"Tried {retries.MAX_ATTEMPTS} times. {problem}", 500)
            self.save()
