"""Runs `grade ASSIGNMENT`, once or at each save, and prints the result in the chosen format."""

import sys
import time
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Console
from rich.text import Text

from grader.checks.calling.context import Options, new_seed
from grader.checks.grading import grade
from grader.cli.status import Status
from grader.course.assignment import Assignment
from grader.model.errors import GraderFault, UsageError
from grader.model.result import Result
from grader.model.text import plain
from grader.report import formats, output_folder, terminal
from grader.report.final_score import NoScore
from grader.report.format_context import FormatContext
from grader.report.formats import github, markdown
from grader.sandbox.workspace import Workspace
from grader.tools.watch import saves


@dataclass(frozen=True)
class GradeCommand:
    assignment: Assignment
    path: Path
    options: Options
    selection: str
    out: Path | None
    format: str
    unmeasured: str
    shows_hidden: bool = False

    def grade(self, workspace: Workspace | None = None) -> Status:
        form = None if self.format == "terminal" else formats.find(self.format)
        context = FormatContext.of(self.path, self.unmeasured)
        try:
            result = self._graded(workspace, context)
        except (UsageError, GraderFault) as error:
            if form is None:
                raise
            self._print(form.refusal(str(error)), markdown.refusal(str(error)))
            raise type(error)(_for_a_log(error)) from error
        if form is None:
            console = Console()
            terminal.show(result, console)
            terminal.point_to(self.out / output_folder.REPORT_FILE if self.out else None, console)
            sys.stdout.flush()
        else:
            try:
                self._print(form.render(result, context), markdown.render(result, context))
            except NoScore as reason:
                self._print(form.refusal(str(reason)), markdown.refusal(str(reason)))
                print(f"grade: There is no score. {_for_a_log(reason)}", file=sys.stderr)
                return Status.FAULT
        if result.has_fault:
            return Status.FAULT
        return Status.POINTS_LOST if result.lost else Status.OK

    def _graded(self, workspace: Workspace | None, context: FormatContext) -> Result:
        if self.out:
            output_folder.prepare(self.out)
        with Console(file=sys.stderr).status("Starting") as spinner:
            result = grade(
                self.assignment,
                self.path,
                self.options,
                self.selection,
                lambda title: spinner.update(Text(title)),
                for_report=self.out is not None,
                workspace=workspace,
                shows_hidden=self.shows_hidden,
            )
        if self.out:
            output_folder.write(result, self.out)
            output_folder.write_for_ci(result, self.out, context)
        return result

    def _print(self, text: str, summary: str) -> None:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.flush()
        if self.format == "github":
            output_folder.add_to_job_summary(summary)

    def watch(self) -> Status:
        """Until Ctrl-C. One seed serves throughout, so that only an edit changes the mark."""
        seed = new_seed() if self.options.seed is None else self.options.seed
        command = replace(self, options=replace(self.options, seed=seed))
        notes = Console(file=sys.stderr)
        workspaces = saves(self.assignment, self.path, command.options)
        with closing(workspaces):
            for number, workspace in enumerate(workspaces):
                if self.format == "terminal":
                    Console().clear()
                try:
                    command.grade(workspace)
                except UsageError as error:
                    if not number:
                        raise
                    notes.print(Text(f"grade: {plain(str(error))}"))  # the next save may mend it
                notes.print(
                    f"Graded at {time.strftime('%X')}. Watching; Ctrl-C ends it.", style="dim"
                )
        return Status.OK


def _for_a_log(error: Exception) -> str:
    """It may quote a student, and GitHub Actions takes commands from standard error too."""
    return github.escape_commands(plain(str(error), 20_000))
