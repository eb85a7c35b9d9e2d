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

from grader.authoring import expectations, native_mutants, speed_check
from grader.authoring.expectations import ReportLine
from grader.authoring.mutants import mutants
from grader.authoring.solution_runs import SolutionGrader
from grader.authoring.wrong_answers import wrong_answers
from grader.batch.file_bundle import Files, files_in, folders_in
from grader.course.assignment import CPU_REFERENCES, Assignment
from grader.intake import encoding, file_kinds
from grader.model.errors import MissingToolchain, UsageError
from grader.model.result import Result
from grader.model.text import count

Expectation = Callable[..., ReportLine]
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
        if not (file := next((name for name in assignment.files if name in good), None)):
            missing = assignment.reference(assignment.good) / assignment.settings.file
            raise UsageError(f"There is no reference solution {missing}.")
        source = encoding.as_utf8(encoding.decoded(good[file]))
        first = self.grader.grade(good)
        yield from self._structure(first)
        if (line := expectations.full_marks(assignment.good, 1, first)).kind == "failed":
            yield line  # all else would only repeat it
            return
        known = [*self._known(), *self._wrong_answers(good, file, source)]
        mutate = native_mutants.mutants if file_kinds.is_native(file) else mutants
        runs = [
            (mutant, self.grader.start(good | {file: mutant.source}))
            for mutant in mutate(source, self.max_mutants)
        ]
        for expectation, gradings in known:
            try:
                yield expectation(*(grading.result() for grading in gradings))
            except MissingToolchain as error:
                yield ReportLine("untried", f"a solution could not be tried. {error}")
        usable = [each for each in runs if expectations.is_usable_mutant(each[1].result())]
        if len(usable) < len(runs):
            broken = count(len(runs) - len(usable), "mutant")
            yield ReportLine("untried", f"{broken} could not be run")
        elif self.max_mutants and not runs:
            yield ReportLine("untried", "no mutant could be made from the reference")
        runs = usable
        missed = [mutant for mutant, run in runs if not run.result().lost]
        if runs:
            text = f"{len(runs) - len(missed)} of {count(len(runs), 'mutant')} lose points"
            yield ReportLine("note" if missed else "passed", text)
        for mutant in missed:
            place = f"{assignment.good}/{file}:{mutant.line}, {mutant.mistake}"
            yield ReportLine("note", f"let through, and perhaps harmless: {place}")
        if assignment.settings.speed:
            timed = {}
            for name in speed_check.timed_references(assignment) if self.card else ():
                with suppress(MissingToolchain):  # which has been said above
                    files = files_in(assignment.reference(name))
                    timed[name] = self.grader.grade(files, card=self.card)
            yield speed_check.check_times(assignment, timed, must_record=self.must_record)

    def _structure(self, result: Result) -> Iterator[ReportLine]:
        assignment, total = self.assignment, self.assignment.settings.total
        text = f"the points add up to {result.possible:g}"
        if abs(result.possible - total) < 0.005:
            yield ReportLine("passed", text)
        else:
            yield ReportLine("failed", f"{text}, but total is {total:g} in assignment.toml")
        needed = [assignment.handout]
        if assignment.settings.speed:
            baselines = [assignment.reference("cpu") / file for file in assignment.files]
            needed.append(next(filter(Path.is_file, baselines), baselines[0]))
        elif any(check.group == "speed" for check in result.checks):
            yield ReportLine("failed", "there are speed checks, but no [speed] in assignment.toml")
        for path in (path for path in needed if not path.is_file()):
            yield ReportLine("failed", f"there is no {path.relative_to(assignment.course)}")
        if not folders_in(assignment.templates):
            yield ReportLine(
                "failed", f"there is no template in student_template/{assignment.name}"
            )

    def _known(self) -> Iterator[Started]:
        """Starts each solution whose mark is known."""
        assignment, start = self.assignment, self.grader.start
        for folder in folders_in(assignment.references):
            files = files_in(folder)
            if (points := expectations.stated_points(files)) is not None:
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
        for folder in folders_in(assignment.templates):
            yield partial(expectations.no_marks, folder.name), [start(files_in(folder))]
        for folder in folders_in(assignment.examples):
            files = files_in(folder)
            yield partial(expectations.as_labelled, folder.name, files), [start(files)]

    def _wrong_answers(self, good: Files, file: str, source: bytes) -> Iterator[Started]:
        settings = self.assignment.settings
        for function, interface in settings.interfaces.items():
            if interface and file_kinds.is_native(file):
                made = native_mutants.wrong_answers(source, interface)
            else:
                made = wrong_answers(source, function)
            for name, text in made.items():
                label = f"{name} in {function}" if settings.other_functions else name
                expectation = partial(expectations.wrong_answer_fails, label)
                yield expectation, [self.grader.start(good | {file: text})]
