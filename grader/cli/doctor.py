"""grade doctor"""

import typer

from grader.cli.options import TimeScale
from grader.cli.status import Status


def command(time_scale: TimeScale = 1) -> None:
    """Say what works on this machine, and how to mend what does not."""
    from grader.tools.doctor import examine

    can_grade = True
    for item in examine(time_scale):
        print(
            f"{'✓' if item.works else '✗' if item.is_vital else '-'} {item.subject}: {item.detail}"
        )
        can_grade &= item.works or not item.is_vital
    print("Ready to grade." if can_grade else "Grading does not work on this machine yet.")
    raise typer.Exit(Status.OK if can_grade else Status.FAULT)
