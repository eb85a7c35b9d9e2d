"""grade init ASSIGNMENT [DIR]"""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from grader.cli.options import AssignmentName, Course


def command(
    name: AssignmentName,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write.")] = Path(),
    language: Annotated[str | None, typer.Option(metavar="L", help="Of the starter code.")] = None,
    course: Course = None,
) -> None:
    """Write an assignment's handout and starter code. Never overwrites a file."""
    from grader.course import lookup, starter
    from grader.course.integrity import RELEASED

    assignment = lookup.find(name, course)
    written = starter.write_starter(assignment, language, folder)
    for path, is_new in written.items():
        print(f"wrote {path}" if is_new else f"kept  {path}, which exists already")
    files = ", ".join(file for file in assignment.files if folder / file in written)
    words = ["grade", name]
    # The course that is found from here must be found from there too.
    home = assignment.course.parent if assignment.course.name == RELEASED else assignment.course
    is_found = home == lookup.builtin_course() or folder.resolve().is_relative_to(home)
    if course or not is_found:
        words += ["--course", os.path.relpath(assignment.course, folder.resolve())]
    move = (
        "Then run" if folder.resolve() == Path.cwd() else f"cd {shlex.quote(str(folder))}, then run"
    )
    print(f"Read the handout and fill in {files or 'the code'}.\n{move}: {shlex.join(words)}")
