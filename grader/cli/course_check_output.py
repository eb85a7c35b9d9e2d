"""Runs `grade course check`, and prints a line for each thing that it tries."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from rich.console import Console
from rich.text import Text

from grader.authoring.course_check import CourseCheck
from grader.authoring.expectations import ReportLine
from grader.authoring.solution_runs import SolutionGrader
from grader.batch import machine
from grader.checks.calling.context import Options, validate
from grader.checks.calling.hardware import cards, gpu_problem
from grader.checks.timing.cpu_baseline import cores
from grader.cli.status import Status
from grader.course.assignment import Assignment
from grader.model.errors import UsageError
from grader.model.text import count
from grader.sandbox import selection

_MARKS = {
    "passed": ("✓", "green"),
    "failed": ("✗", "red"),
    "note": ("·", "yellow"),
    "untried": ("?", "yellow"),
}


def run(
    assignments: list[Assignment], options: Options, seeds: int, mutants: int, *, must_record: bool
) -> Status:
    validate(options)
    selection.choose(options.sandbox)
    no_gpu = "--device virtual was given" if options.device == "virtual" else gpu_problem()
    if no_gpu and (must_record or options.device == "gpu"):
        raise UsageError(f"That needs a GPU, and {no_gpu}.")
    console, kinds = Console(soft_wrap=True), Counter[str]()

    def show(line: ReportLine) -> None:
        kinds[line.kind] += 1
        text = line.text.replace("\n", "\n    ")
        console.print(Text.assemble("  ", _MARKS[line.kind], " ", text))

    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(cores()))
        stack.callback(machine.stop_all)
        stack.callback(pool.shutdown, wait=False, cancel_futures=True)
        for assignment in assignments:
            console.print(Text(assignment.name, "bold"))
            grader = SolutionGrader(assignment, options, pool)
            card = "" if no_gpu else cards()[0].uuid
            check = CourseCheck(assignment, grader, seeds, mutants, card, must_record)
            try:
                for line in check.report_lines():
                    show(line)
            except UsageError as error:
                show(ReportLine("failed", str(error)))
    print(_summary(kinds["failed"], kinds["untried"]))
    return Status.POINTS_LOST if kinds["failed"] else Status.OK


def _summary(problems: int, untried: int) -> str:
    parts = [f"{count(problems, 'problem')}."] if problems else []
    if untried:
        parts.append(f"The check is incomplete: {count(untried, 'trial')} could not be made (?).")
    return " ".join(parts) or "No problem."
