"""Batches that are run whole but for the grading: each task.py holds its own score."""

import csv
import io
import zipfile
from datetime import datetime

from batches import CHECKS, HALF_RIGHT, RIGHT, course_in
from grader.batch import cluster, machine
from grader.batch.class_import import ClassFiles
from grader.batch.folder import BatchFolder
from grader.batch.gradebook import standings
from grader.batch.gradebook.export import Request, export
from grader.batch.job import Outcome
from grader.batch.job_queue import pending_job
from grader.batch.run import Batch
from grader.checks.calling.context import Options
from grader.course import lookup, manual_points
from grader.model.result import VIRTUAL_DEVICE, Check, Provenance, Result
from lms_exports import zipped

REPORT = '[manual.report]\ntitle = "Report"\npoints = 20\nfiles = ["report.pdf"]\n'


class Ungraded(Batch):
    """The checks have 100 points, less those of the manual parts. `60+20` leaves 20 to a GPU."""

    def _grade(self, writer, probe, show, warn):
        writer.set_possible(100)
        everyone = standings.attempts(writer.folder, writer.manifest)
        for entry in (attempt for each in everyone for attempt in each.to_grade()):
            job = pending_job(writer.folder.row(writer.manifest, entry))
            if job and not job.needs_card:
                text = zipfile.ZipFile(io.BytesIO(writer.submission(entry))).read("task.py")
                result = self._result(writer.manifest, entry, *map(float, text.split(b"+")))
                writer.save_result(entry, Outcome(result=result.to_json(), report=b"report"))
        return 0

    def _result(self, manifest, entry, score, needs_gpu=0):
        checks = manual_points.open_checks(self.assignment.settings.manual)
        rest = 100 - needs_gpu - sum(check.possible for check in checks)
        status = "passed" if score == rest else "failed"
        own = [Check(id="a", title="A", group="results", status=status, score=score, possible=rest)]
        if needs_gpu:
            open_ = {"status": "unmeasured", "unmeasured": needs_gpu, "reason": "hardware"}
            own += [Check(id="b", title="B", group="speed", score=0, possible=needs_gpu, **open_)]
        made_from = {"submission": entry.submission, "assignment": manifest.assignment_hash}
        return Result(
            assignment="task",
            title="Task",
            score=score,
            possible=100,
            unmeasured=100 - rest,
            seed=7,
            device=VIRTUAL_DEVICE,
            sandbox="none",
            checks=own + checks,
            findings=[],
            provenance=Provenance(versions={"code": machine.code_hash()}, **made_from),
        )


class Lab:
    def __init__(self, place, settings="", name="out"):
        self.place, self.folder = place / f"{name}-inputs", BatchFolder(place / name)
        self.course = course_in(self.place, settings=settings, reference="")

    def file(self, name, content):
        (self.place / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self.place / name

    def policy(self, text):
        return None if text is None else self.file("policy.toml", f"format = 1\n{text}")

    def run(self, files, policy=None, roster=None):
        source = self.file("export.zip", zipped(files)) if isinstance(files, dict) else files
        work = ClassFiles(source, roster and self.file("roster.csv", roster), self.policy(policy))
        options, assignment = Options("virtual", "none", 7, 1), lookup.find("task", self.course)
        batch = Ungraded(assignment, work, self.folder.path, options, cluster.Request())
        self.changes = batch.run(lambda progress: None, print).changes
        return self

    def scores(self, policy=None, **options):
        output = self.place / "grades.csv"
        request = Request(to="csv", output=output, policy=self.policy(policy), **options)
        self.said = str(export(self.folder, request))
        return {row["id"]: row["score"] for row in rows_of(output)}

    def feedback(self, policy=None, **options):
        self.scores(policy, feedback=self.place / "feedback.zip", **options)
        with zipfile.ZipFile(self.place / "feedback.zip") as archive:
            return {name: archive.read(name).decode() for name in archive.namelist()}

    def enter(self, **entered):
        """By id: the points, or the points and a comment. Each goes in that id's last row."""
        rows = rows_of(self.folder.points_file)
        for id, cells in entered.items():
            row = [row for row in rows if row["id"] == id][-1]
            row["points"], row["comment"] = cells if isinstance(cells, tuple) else (cells, "")
        with self.folder.points_file.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])

    @property
    def page(self):
        return (self.folder.path / "index.html").read_text(encoding="utf-8")


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def attempt(who, day, file="task.py"):
    """As Blackboard names a file from noon of that day in October."""
    return f"Task_{who}_attempt_{datetime(2026, 10, day, 12):%Y-%m-%d-%H-%M-%S}_{file}"


def prepare_guide(place):
    """What docs/guides/term.md starts from."""
    course = course_in(place / "new")
    for part in ("assignments", "reference"):
        (place / part).mkdir()
        (course / part / "task").rename(place / part / "lab2")
    (place / "assignments/lab2/test_task.py").rename(place / "assignments/lab2/test_lab2.py")
    assert CHECKS in (place / "assignments/lab2/test_lab2.py").read_text()
    (place / "course.toml").write_text('format = 1\ntitle = "Course"\n')
    (place / "downloaded.csv").write_text(
        "Name,Username,Course total [Total Pts: 100 Score] |7\nOne,user1,\nTwo,user2,\n"
    )
    (place / "graded").mkdir()
    first = {attempt("user1", 5): "50", attempt("user2", 8): "70"}
    Lab(place / "graded", name="lab1").run(first, "deadline = 2026-10-06\nmax_slip_days = 2")
    last = {attempt("user1", 20): "80", attempt("user2", 20): "75"}
    Lab(place / "graded", name="project").run(last)
    second = {attempt("user1", 11): RIGHT, attempt("user1", 12): HALF_RIGHT}
    second[attempt("user2", 15)] = RIGHT
    receipt = {attempt("user2", 15).removesuffix("_task.py") + ".txt": "Name: Two (user2)\n"}
    (place / "lab2.zip").write_bytes(zipped(second | receipt))
