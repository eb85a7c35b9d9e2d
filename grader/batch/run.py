"""A batch from start to end."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from grader.batch import class_page, cluster, file_bundle, history
from grader.batch.class_import import ClassFiles, import_class
from grader.batch.folder_writer import FolderWriter, locked
from grader.batch.gradebook import standings
from grader.batch.gradebook.plain_csv import write_grades
from grader.batch.job import Job
from grader.batch.job_queue import JobQueue, pending_job
from grader.batch.worker_pool import WorkerPool
from grader.checks.calling.context import Options, validate
from grader.course.assignment import Assignment
from grader.course.release_records import is_hidden_file
from grader.model.errors import GraderFault, UsageError


class Progress(NamedTuple):
    activity: str
    left: int
    total: int


class Finished(NamedTuple):
    graded: int  # how many entries had to be
    changes: list[history.Change]


@dataclass(frozen=True)
class Batch:
    assignment: Assignment
    work: ClassFiles
    out: Path
    options: Options
    cluster: cluster.Request
    is_regrade: bool = False  # of whatever another version of the grader has graded

    def run(self, show: Callable[[Progress], None], warn: Callable[[str], None]) -> Finished:
        validate(self.options)
        course, reference = file_bundle.of_assignment(self.assignment), self._reference()
        if not self.work.source.exists():
            raise UsageError(f"There is no file or folder {self.work.source}.")
        with locked(self.out) as folder:
            show(Progress("Reading the submissions", 0, 0))
            if folder.manifest_file.exists():
                # Both must see the work as it is before this export replaces it.
                standings.update_sheet(folder, folder.manifest())
                history.start(folder, folder.manifest())
            manifest = import_class(folder, self.assignment, course, self.work, self.options.seed)
            writer = FolderWriter(folder, manifest, self.assignment.settings.total)
            writer.save()
            try:
                write_grades(folder)  # if we are killed, it must not show replaced work's grades
                graded = self._grade(writer, self._probe(course, reference, writer), show, warn)
            except BaseException:
                with suppress(GraderFault, UsageError):
                    write_grades(folder)
                raise
            show(Progress("Writing the class page", 0, graded))
            write_grades(folder)
            standings.update_sheet(folder, manifest)
            for standing in standings.standings(folder, manifest):
                writer.restore_report(standing.row)
            changes = history.finish(folder, manifest)
            class_page.write_index(folder, self.assignment)
        return Finished(graded, changes)

    def _grade(
        self,
        writer: FolderWriter,
        probe: Job,
        show: Callable[[Progress], None],
        warn: Callable[[str], None],
    ) -> int:
        everyone = standings.attempts(writer.folder, writer.manifest)
        attempts = (attempt for each in everyone for attempt in each.to_grade())
        rows = (writer.folder.row(writer.manifest, attempt) for attempt in attempts)
        folder = self.assignment.folder
        has_hidden = any(is_hidden_file(path, folder) for path in folder.rglob("*.py"))
        found = (
            pending_job(row, self.options.time_scale, has_hidden, self.is_regrade) for row in rows
        )
        jobs = [pending for pending in found if pending]
        if not self.cluster.may_have_gpu(self.options.device):
            jobs = [pending for pending in jobs if not pending.needs_card]
        if not jobs and writer.manifest.possible:
            return 0
        with cluster.connect(self.cluster, self.out / "slurm") as client:
            pool = WorkerPool(client, probe, warn)
            job_queue = JobQueue(writer, pool, jobs)
            job_queue.run(
                lambda: show(Progress(pool.activity, job_queue.left, len(jobs))),
                must_have_card=self.options.device == "gpu",
            )
        return len(job_queue.graded)

    def _reference(self) -> bytes:
        folder = self.assignment.reference(self.assignment.good)
        if not folder.is_dir():
            raise UsageError(f"A batch tries each machine with {folder}, which does not exist.")
        return file_bundle.pack(file_bundle.files_in(folder))

    def _probe(self, course: bytes, reference: bytes, writer: FolderWriter) -> Job:
        return Job(
            assignment=self.assignment.name,
            course=course,
            submission=reference,
            seed=writer.manifest.seed,
            time_scale=self.options.time_scale,
            sandbox=self.options.sandbox,
            device=self.options.device,
        )
