"""Runs `grade course import`, and prints what it made and what is left to decide."""

import os
import shlex
import textwrap
from pathlib import Path

from grader.authoring.importing.importer import Importer, Task
from grader.cli.status import Status
from grader.model.errors import MissingToolchain, UsageError

_WIDTH = 80


def run(importer: Importer, tasks: list[Task], named_course: Path | None) -> Status:
    """One of several programs that is refused does not stop the others."""
    names, status, said = [], Status.OK, set[str]()
    for task in tasks:
        try:
            imported = importer.add(task)
        except UsageError as error:
            if len(tasks) == 1 or isinstance(error, MissingToolchain):
                raise
            print(f"{task.name} was not imported. {error}\n", flush=True)
            status = Status.USAGE
            continue
        if imported.is_new_course:
            print(f"Made a course in {importer.course.resolve()}. Keep it private.")
        print(f"Wrote {os.path.relpath(importer.course / 'assignments' / task.name)}:")
        _show(imported.facts)
        if notes := [
            note for note in imported.to_decide if note not in said or note.startswith("test_")
        ]:
            print("For you to decide:")
            _show(notes)
        print(flush=True)
        said.update(notes)
        names.append(task.name)
        status = status if imported.is_ready else max(status, Status.POINTS_LOST)
    if names:
        course = ["--course", str(named_course)] if named_course else []
        print(f"Then run: {shlex.join(['grade', 'course', 'check', *names, *course])}")
    return status


def _show(items: list[str]) -> None:
    for item in items:
        print(
            textwrap.fill(
                item,
                _WIDTH,
                initial_indent="  - ",
                subsequent_indent="    ",
                break_on_hyphens=False,
                break_long_words=False,
            )
        )
