"""Carries out `grade ASSIGNMENT`. It is apart from the options so that --help stays quick."""

import sys
import time
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Console
from rich.text import Text

from grader.checks.bench import Options, new_seed
from grader.checks.grading import grade
from grader.checks.watch import saves
from grader.cli.options import Format
from grader.cli.status import Status
from grader.course.assignment import Assignment
from grader.model.errors import UsageError
from grader.model.text import plain
from grader.report import files, terminal
from grader.sandbox.station import Station


@dataclass(frozen=True)
class Order:
    assignment: Assignment
    path: Path
    options: Options
    selection: str
    out: Path | None
    format: Format

    def grade(self, station: Station | None = None) -> Status:
        if self.out:
            files.prepare(self.out)
        with Console(file=sys.stderr).status("Starting") as spinner:
            result = grade(
                self.assignment,
                self.path,
                self.options,
                self.selection,
                lambda title: spinner.update(Text(title)),
                for_report=self.out is not None,
                station=station,
            )
        if self.out:
            files.write(result, self.out)
        if self.format is Format.json:
            sys.stdout.buffer.write(result.to_json())
        else:
            console = Console()
            terminal.show(result, console)
            terminal.point_to(self.out / files.REPORT_FILE if self.out else None, console)
        sys.stdout.flush()
        if result.has_fault:
            return Status.FAULT
        return Status.POINTS_LOST if result.lost else Status.OK

    def watch(self) -> Status:
        """Until Ctrl-C. One seed serves throughout, so that only an edit changes the mark."""
        seed = new_seed() if self.options.seed is None else self.options.seed
        order = replace(self, options=replace(self.options, seed=seed))
        notes = Console(file=sys.stderr)
        stations = saves(self.assignment, self.path, order.options)
        with closing(stations):
            for number, station in enumerate(stations):
                if self.format is Format.terminal:
                    Console().clear()
                try:
                    order.grade(station)
                except UsageError as error:
                    if not number:
                        raise
                    notes.print(Text(f"grade: {plain(str(error))}"))  # the next save may mend it
                notes.print(
                    f"Graded at {time.strftime('%X')}. Watching; Ctrl-C ends it.", style="dim"
                )
        return Status.OK
