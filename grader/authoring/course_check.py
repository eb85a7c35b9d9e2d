"""Tries an assignment's checks on solutions whose marks are known."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from grader.authoring import expectations, native_mutants, speed_check
from grader.authoring.expectations import Verdict
from grader.authoring.mutants import mutants
from grader.authoring.solution_runs import Files, Trials
from grader.authoring.wrong_answers import impostors
from grader.batch.file_bundle import files_in
from grader.course.assignment import CPU_REFERENCES, Assignment
from grader.intake import encoding, listing
from grader.model.errors import MissingToolchain, UsageError
from grader.model.result import Result
from grader.model.text import count

Judge = Callable[..., Verdict]
Trial = tuple[Judge, list[Future[Result]]]


@dataclass(frozen=True)
class Audit:
    assignment: Assignment
    trials: Trials
    seeds: int
    most_mutants: int
    card: str
    must_record: bool

    def verdicts(self) -> Iterator[Verdict]:
        assignment = self.assignment
        good = files_in(assignment.reference(assignment.good))
        if not (file := next((name for name in assignment.files if name in good), None)):
            missing = assignment.reference(assignment.good) / assignment.settings.file
            raise UsageError(f"There is no reference solution {missing}.")
        source = encoding.as_utf8(encoding.decoded(good[file]))
        first = self.trials.grade(good)
        yield from self._form(first)
        if (verdict := expectations.full_marks(assignment.good, 1, first)).kind == "failed":
            yield verdict  # all else would only repeat it
            return
        known = [*self._known(), *self._impostors(good, file, source)]
        mutate = native_mutants.mutants if listing.is_native(file) else mutants
        trials = [
            (mutant, self.trials.start(good | {file: mutant.source}))
            for mutant in mutate(source, self.most_mutants)
        ]
        for judge, gradings in known:
            try:
                yield judge(*(grading.result() for grading in gradings))
            except MissingToolchain as error:
                yield Verdict("untried", f"a solution could not be tried. {error}")
        fair = [each for each in trials if expectations.is_a_fair_mutant(each[1].result())]
        if len(fair) < len(trials):
            yield Verdict("untried", f"{count(len(trials) - len(fair), 'mutant')} could not be run")
        elif self.most_mutants and not trials:
            yield Verdict("untried", "no mutant could be made from the reference")
        trials = fair
        missed = [mutant for mutant, trial in trials if not trial.result().lost]
        if trials:
            text = f"{len(trials) - len(missed)} of {count(len(trials), 'mutant')} lose points"
            yield Verdict("note" if missed else "passed", text)
        for mutant in missed:
            place = f"{assignment.good}/{file}:{mutant.line}"
            yield Verdict("note", f"let through, and perhaps harmless: {place}, {mutant.slip}")
        if assignment.settings.speed:
            timed = {}
            for name in speed_check.timed_references(assignment) if self.card else ():
                with suppress(MissingToolchain):  # which has been said above
                    files = files_in(assignment.reference(name))
                    timed[name] = self.trials.grade(files, card=self.card)
            yield speed_check.verdict(assignment, timed, must_record=self.must_record)

    def _form(self, result: Result) -> Iterator[Verdict]:
        assignment, total = self.assignment, self.assignment.settings.total
        text = f"the points add up to {result.possible:g}"
        if abs(result.possible - total) < 0.005:
            yield Verdict("passed", text)
        else:
            yield Verdict("failed", f"{text}, but total is {total:g} in assignment.toml")
        needed = [assignment.handout]
        if assignment.settings.speed:
            baselines = [assignment.reference("cpu") / file for file in assignment.files]
            needed.append(next(filter(Path.is_file, baselines), baselines[0]))
        elif any(check.group == "speed" for check in result.checks):
            yield Verdict("failed", "there are speed checks, but no [speed] in assignment.toml")
        for path in (path for path in needed if not path.is_file()):
            yield Verdict("failed", f"there is no {path.relative_to(assignment.course)}")
        if not _folders(assignment.templates):
            yield Verdict("failed", f"there is no template in student_template/{assignment.name}")

    def _known(self) -> Iterator[Trial]:
        """Starts each solution whose mark is known."""
        assignment, start = self.assignment, self.trials.start
        for folder in _folders(assignment.references):
            files = files_in(folder)
            if (points := expectations.stated_points(files)) is not None:
                judge = partial(expectations.stated_marks, folder.name, points)
                yield judge, [start(files, seed) for seed in range(1, self.seeds + 1)]
            elif folder.name == "cpu":
                yield expectations.right_but_worthless, [start(files)]
            elif folder.name not in CPU_REFERENCES:
                seeds = range(1 + (folder.name == assignment.good), self.seeds + 1)
                is_opaque = assignment.read(folder).is_opaque
                expected = expectations.right_results if is_opaque else expectations.full_marks
                judge = partial(expected, folder.name, self.seeds)
                yield judge, [start(files, seed) for seed in seeds]
        for folder in _folders(assignment.templates):
            yield partial(expectations.no_marks, folder.name), [start(files_in(folder))]
        for folder in _folders(assignment.examples):
            files = files_in(folder)
            yield partial(expectations.as_labelled, folder.name, files), [start(files)]

    def _impostors(self, good: Files, file: str, source: bytes) -> Iterator[Trial]:
        settings = self.assignment.settings
        for function, interface in settings.interfaces.items():
            if interface and listing.is_native(file):
                made = native_mutants.impostors(source, interface)
            else:
                made = impostors(source, function)
            for name, text in made.items():
                label = f"{name} in {function}" if settings.other_functions else name
                yield partial(expectations.refused, label), [self.trials.start(good | {file: text})]


def _folders(parent: Path) -> list[Path]:
    return sorted(path for path in parent.glob("[!._]*") if path.is_dir())
