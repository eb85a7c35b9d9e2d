"""Tries an assignment's checks on solutions whose marks are known.

References must earn every point, templates none, and examples the finding that they are labelled
with. Wrong answers made from the reference must fail, and mutants of it should. All of these are
started together; expectations.py then turns each result into a line of the report.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from grader.authoring import broken_copies, expectations, scaffold, speed_check
from grader.authoring.expectations import ReportLine
from grader.authoring.mutants import Mutant
from grader.authoring.solution_runs import SolutionGrader
from grader.batch.file_bundle import Files, files_in, folders_in
from grader.course.assignment import CPU_REFERENCES, Assignment
from grader.model.errors import MissingToolchain, UsageError
from grader.model.result import Result
from grader.model.text import count

Expectation = Callable[..., ReportLine | None]
Started = tuple[Expectation, list[Future[Result]]]


@dataclass(frozen=True)
class CourseCheck:
    assignment: Assignment
    grader: SolutionGrader
    seeds: int
    max_mutants: int
    card: str  # the GPU to time the references on, or none
    must_record: bool

    def report_lines(self) -> Iterator[ReportLine]:
        assignment = self.assignment
        good = files_in(assignment.reference(assignment.good))
        sources = broken_copies.own_sources(assignment, good)
        lacking = [name for name in assignment.files if name not in sources]
        if not sources or (lacking and assignment.settings.files):
            missing = assignment.reference(assignment.good) / lacking[0]
            raise UsageError(f"There is no reference solution {missing}.")
        first = self.grader.grade(good)
        yield from self._structure(first)
        if (line := expectations.full_marks(assignment.good, 1, first)).kind == "failed":
            yield line  # all else would only repeat it
            return
        known = [*self._known(), *self._wrong_answers(good, sources)]
        mutants = [
            (file, mutant, self.grader.start(good | {file: mutant.source}))
            for file, mutant in broken_copies.mutants_of(sources, self.max_mutants)
        ]
        for expectation, gradings in known:
            try:
                if found := expectation(*(grading.result() for grading in gradings)):
                    yield found
            except MissingToolchain as error:
                yield ReportLine("untried", f"a solution could not be tried. {error}")
        yield from self._mutant_lines(mutants)
        if assignment.settings.speed:
            timed = {}
            for name in speed_check.timed_references(assignment) if self.card else ():
                with suppress(MissingToolchain):  # which has been said above
                    files = files_in(assignment.reference(name))
                    timed[name] = self.grader.grade(files, card=self.card)
            yield speed_check.check_times(assignment, timed, must_record=self.must_record)

    def _mutant_lines(self, runs: list[tuple[str, Mutant, Future[Result]]]) -> Iterator[ReportLine]:
        usable = [each for each in runs if expectations.is_usable_mutant(each[2].result())]
        if len(usable) < len(runs):
            broken = count(len(runs) - len(usable), "mutant")
            yield ReportLine("untried", f"{broken} could not be run")
        elif self.max_mutants and not runs:
            # A part of a given program may have no guard or wait of its own to drop.
            text = "no mutant could be made from the reference"
            yield ReportLine("note" if self.assignment.settings.files else "untried", text)
        missed = [(file, mutant) for file, mutant, run in usable if not run.result().lost]
        if usable:
            text = f"{len(usable) - len(missed)} of {count(len(usable), 'mutant')} lose points"
            yield ReportLine("note" if missed else "passed", text)
        for file, mutant in missed:
            place = f"{self.assignment.good}/{file}:{mutant.line}, {mutant.mistake}"
            yield ReportLine("note", f"let through, and perhaps harmless: {place}")

    def _structure(self, result: Result) -> Iterator[ReportLine]:
        assignment, total = self.assignment, self.assignment.settings.total
        text = f"the points add up to {result.possible:g}"
        if abs(result.possible - total) < 0.005:
            yield ReportLine("passed", text)
        else:
            yield ReportLine("failed", f"{text}, but total is {total:g} in assignment.toml")
        needed = [assignment.handout]
        if assignment.settings.speed and assignment.settings.files:
            if not assignment.cpu_source(assignment.reference("cpu")):
                place = f"reference/{assignment.name}/cpu"
                yield ReportLine("failed", f"[speed] needs one .py, .c or .cpp file in {place}")
        elif assignment.settings.speed:
            baselines = [assignment.reference("cpu") / file for file in assignment.files]
            needed.append(next(filter(Path.is_file, baselines), baselines[0]))
        elif any(check.group == "speed" for check in result.checks):
            yield ReportLine("failed", "there are speed checks, but no [speed] in assignment.toml")
        for path in (path for path in needed if not path.is_file()):
            yield ReportLine("failed", f"there is no {path.relative_to(assignment.course)}")
        if scaffold.has_first_handout(assignment):
            handout = assignment.handout.relative_to(assignment.course)
            yield ReportLine("note", f"{handout} is still the handout that grade wrote")
        if not folders_in(assignment.templates):
            yield ReportLine(
                "failed", f"there is no template in student_template/{assignment.name}"
            )

    def _known(self) -> Iterator[Started]:
        """Starts each solution whose mark is known."""
        assignment, start = self.assignment, self.grader.start
        for folder in folders_in(assignment.references):
            files = files_in(folder)
            points = expectations.stated_points(files)
            if assignment.settings.files and folder.name in CPU_REFERENCES:
                yield from self._stand_alone(folder, points)
            elif points is not None:
                expectation = partial(expectations.stated_marks, folder.name, points)
                yield expectation, [start(files, seed) for seed in range(1, self.seeds + 1)]
            elif folder.name == "cpu":
                yield expectations.cpu_scores_zero, [start(files)]
            elif folder.name not in CPU_REFERENCES:
                seeds = range(1 + (folder.name == assignment.good), self.seeds + 1)
                is_opaque = assignment.read(folder).is_opaque
                expected = expectations.right_results if is_opaque else expectations.full_marks
                expectation = partial(expected, folder.name, self.seeds)
                yield expectation, [start(files, seed) for seed in seeds]
        unsolved = (
            expectations.starter_marks if assignment.settings.files else expectations.no_marks
        )
        for folder in folders_in(assignment.templates):
            yield partial(unsolved, folder.name), [start(files_in(folder))]
        for folder in folders_in(assignment.examples):
            files = files_in(folder)
            yield partial(expectations.as_labelled, folder.name, files), [start(files)]

    def _stand_alone(self, folder: Path, points: float | None) -> Iterator[Started]:
        """A reference for the CPU, beside [files]."""
        if not self.assignment.cpu_source(folder):
            return
        run = partial(self.grader.grade_stand_alone, folder.name)
        if points is not None:
            yield lambda: expectations.stated_marks(folder.name, points, run()), []
        elif folder.name == "cpu":
            yield lambda: expectations.baseline_scores_zero(run()), []

    def _wrong_answers(self, good: Files, sources: Files) -> Iterator[Started]:
        settings = self.assignment.settings
        for wrong in broken_copies.wrong_answers_of(self.assignment, sources):
            function = wrong.function if settings.other_functions else ""
            fails = partial(expectations.wrong_answer_fails, wrong.name, function)
            expectation = fails if wrong.is_expected else _if_made(fails)
            yield expectation, [self.grader.start(good | wrong.changed)]
        is_on_device = any(
            each and each.memory == "device" for each in settings.interfaces.values()
        )
        if (settings.files or is_on_device) and (idle := broken_copies.with_idle_kernels(sources)):
            yield _if_made(expectations.idle_kernels_fail), [self.grader.start(good | idle)]


def _if_made(expectation: Callable[[Result], ReportLine]) -> Expectation:
    """A wrong answer that does not suit the assignment's shape says nothing of the course."""
    return lambda result: None if (line := expectation(result)).kind == "untried" else line
