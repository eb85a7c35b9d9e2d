"""Grades a course's own solutions, several at once."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from grader.batch import file_bundle, machine, retries
from grader.batch.file_bundle import Files
from grader.batch.job import Job
from grader.checks.calling.context import Options, virtual_plan
from grader.checks.grading import grade
from grader.course.assignment import Assignment
from grader.intake.submission import Submission
from grader.model.errors import GraderFault, MissingToolchain, UsageError
from grader.model.result import Result
from grader.sandbox.workspace import Workspace


class _ForReferences(Assignment):
    """Reads a reference as the stopwatch does, and not as a submission."""

    def read(self, path: Path) -> Submission:
        return self.read_reference(path.name)


class SolutionGrader:
    def __init__(self, assignment: Assignment, options: Options, pool: ThreadPoolExecutor) -> None:
        self.course = file_bundle.of_assignment(assignment)
        self._assignment = assignment
        self._options = options
        self._pool = pool

    def start(self, files: Files, seed: int = 1) -> Future[Result]:
        return self._pool.submit(self.grade, files, seed)

    def grade_stand_alone(self, reference: str) -> Result:
        """One that has none of the student's files, run on the CPU as the stopwatch runs it."""
        assignment = _ForReferences(self._assignment.folder, self._assignment.settings)
        options = replace(self._options, device="virtual", seed=1)
        path = assignment.reference(reference)
        plan = replace(virtual_plan(assignment, path, options), device="cpu")
        with closing(Workspace(plan)) as workspace:
            return grade(assignment, path, options, workspace=workspace, shows_hidden=True)

    def grade(self, files: Files, seed: int = 1, card: str = "") -> Result:
        job = Job(
            assignment=self._assignment.name,
            course=self.course,
            submission=file_bundle.pack(files),
            seed=seed,
            time_scale=self._options.time_scale,
            sandbox=self._options.sandbox,
            device="gpu" if card else "virtual",
            card=card,
            shows_hidden=True,
        )
        outcome = machine.run_job(job)
        if outcome.fault:
            raise GraderFault(outcome.fault)
        if outcome.lacks_toolchain:
            raise MissingToolchain(outcome.usage_error)
        if not outcome.result:
            raise UsageError(outcome.usage_error or outcome.refusal)
        return retries.result_of(outcome)
