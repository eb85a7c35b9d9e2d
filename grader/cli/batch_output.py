"""Runs `grade batch`, and prints its progress and its summary."""

import time
from collections import defaultdict

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from grader.batch.class_import import REPLACES
from grader.batch.folder import BatchFolder
from grader.batch.gradebook.points_sheet import PointsSheet
from grader.batch.gradebook.standings import standings
from grader.batch.history import Change
from grader.batch.run import Batch, Finished, Progress
from grader.cli.status import Status
from grader.model.text import count, plain

_LOG_SECONDS = 30  # between lines, where there is no terminal for a bar
_MAX_LISTED = 20
_STATES = {
    "graded": "graded",
    "unmarked": "graded but for points that staff enter",
    "unmeasured": "graded but for points that need a GPU",
    "review": "with points for staff to settle",
    "missing": "handed in nothing",
    "refused": "refused",
    "fault": "not graded, by a fault of the grader or the machine",
    "pending": "not graded yet",
}
_LISTED = ("review", "refused", "fault", "pending")


def run(batch: Batch) -> Status:
    notes = Console(stderr=True, soft_wrap=True)
    bar = bars.Progress(
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[left]}"),
        bars.TimeRemainingColumn(),
        console=notes,
        transient=True,
        refresh_per_second=4,
        disable=not notes.is_terminal,
    )
    task, logged_at = bar.add_task("Starting", total=None, left=""), time.monotonic()

    def show(now: Progress) -> None:
        nonlocal logged_at
        left = f"{now.left} of {now.total} left" if now.left else ""
        done = now.total - now.left
        bar.update(
            task, description=now.activity, completed=done, total=now.total or None, left=left
        )
        if not notes.is_terminal and time.monotonic() - logged_at > _LOG_SECONDS:
            logged_at = time.monotonic()
            notes.print(Text(f"{now.activity}: {left}" if left else now.activity))

    with bar:
        finished = batch.run(show, lambda warning: notes.print(Text(plain(warning), "yellow")))
    return _summarise(BatchFolder(batch.out), finished)


def _summarise(folder: BatchFolder, finished: Finished) -> Status:
    graded, changed = finished.graded, []
    manifest, has_fault = folder.manifest(), False
    lines: dict[str, list[str]] = defaultdict(list)
    for row, _, markings in standings(folder, manifest):
        who = _who(row.entry.id, row.entry.name)
        changed += [f"{who}: {marking.why_open}" for marking in markings if marking.earlier]
        lines[row.status].append(plain(f"{who}: {row.reason}".replace("\n", " "), 300))
        has_fault |= bool(row.entry.fault or (row.result and row.result.has_fault))
    entries = count(len(manifest.entries), "entry", "entries")
    title = manifest.title + (" (built in)" if manifest.is_built_in is True else "")
    print(f"{title}: {entries} from {manifest.source}, {graded} graded in this run.")
    for state in (state for state in _STATES if state in lines):
        print(f"{len(lines[state]):5} {_STATES[state]}")
        for line in lines[state][:_MAX_LISTED] if state in _LISTED else ():
            print(f"        {line}")
    if replaced := sum(REPLACES in " ".join(entry.notes) for entry in manifest.entries):
        print(f"{replaced:5} in place of earlier work. The class page has the old scores")
    if manifest.strays:
        print(f"{len(manifest.strays):5} of the export's files belong to nobody")
    problems = PointsSheet(folder, manifest).problems
    _list("with other marks than before", list(map(_change, finished.changes)))
    _list("changed after staff marked it", changed)
    _list("to mend in the sheet of points", problems)
    print(f"Class page: {folder.path / 'index.html'}\nGrades:     {folder.path / 'grades.csv'}")
    if manifest.parts:
        print(f"To fill in: {folder.points_file}")
    if has_fault or "pending" in lines:
        return Status.FAULT
    return Status.POINTS_LOST if "refused" in lines or problems else Status.OK


def _who(id: str, name: str) -> str:
    return " ".join(dict.fromkeys(filter(None, (id, name))))


def _change(change: Change) -> str:
    what = f"{change.before} to {change.after}, by {' and '.join(change.causes)}."
    return " ".join([f"{_who(change.id, change.name)}: {what}", *change.details])


def _list(what: str, lines: list[str]) -> None:
    if lines:
        print(f"{len(lines):5} {what}")
    for line in lines[:_MAX_LISTED]:
        print(f"        {plain(' '.join(line.split()), 400)}")
    if lines[_MAX_LISTED:]:
        print("        The class page has them all.")
