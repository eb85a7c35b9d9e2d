"""grade init ASSIGNMENT [DIR]"""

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

    assignment = lookup.find(name, course)
    written = starter.write_starter(assignment, language or assignment.settings.language, folder)
    for path, is_new in written.items():
        print(f"wrote {path}" if is_new else f"kept  {path}, which exists already")
    words = ["grade", name, *([str(folder)] if folder != Path() else [])]
    words += ["--course", str(course)] if course else []
    file = next((path.name for path in written if path.name in assignment.files), "the code")
    print(f"Read the handout, fill in {file}, then run: {shlex.join(words)}")
