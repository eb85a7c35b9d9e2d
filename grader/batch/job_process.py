"""Does one job, in a process of its own. Usage: python -m grader.batch.job_process FOLDER

So no grading inherits anything from another, and each can be shown a different card.
"""

import os
import shutil
import signal
import sys
import threading
from pathlib import Path

import msgspec

from grader.batch import file_bundle
from grader.batch.job import Job, Outcome
from grader.batch.machine import JOB_FILE, OUTCOME_FILE, versions
from grader.checks.calling.context import Options
from grader.checks.grading import grade
from grader.course.assignment import Assignment
from grader.model.codes import Code
from grader.model.errors import GraderFault, MissingToolchain, UsageError
from grader.model.result import Provenance
from grader.report import html


def grade_job(job: Job, folder: Path) -> Outcome:
    file_bundle.unpack(job.course, folder / "course")
    assignment = Assignment.load(folder / "course" / "assignments" / job.assignment)
    path = folder / "submission.zip"
    path.write_bytes(job.submission)
    try:
        problem = assignment.read(path).problem
    except UsageError as error:
        return Outcome(refusal=str(error).replace(str(path), "The submission"))
    if problem and problem.code == Code.MISSING_FILE:  # nothing would run, so staff must decide
        return Outcome(refusal=problem.message)
    options = Options(job.device, job.sandbox, job.seed, job.time_scale, is_handed_in=True)
    result = grade(assignment, path, options, shows_hidden=job.shows_hidden)
    result.provenance = Provenance(
        submission=file_bundle.sha256(job.submission),
        assignment=file_bundle.sha256(job.course),
        versions=versions(),
        time_scale=job.time_scale,
    )
    try:
        report = html.render(result).encode()
    except Exception:  # the marks stand, and the batch tries the page again
        report = b""
    return Outcome(result=result.to_json(), report=report)


def _exit_when_parent_does() -> None:
    """The parent holds our standard input open, so the read returns when it ends in any way."""
    os.read(0, 1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def main() -> None:
    folder = Path(sys.argv[1])
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        threading.Thread(target=_exit_when_parent_does, daemon=True).start()
        try:
            job = msgspec.msgpack.decode((folder / JOB_FILE).read_bytes(), type=Job)
            outcome = grade_job(job, folder)
        except UsageError as error:
            text = str(error).replace(f"{folder / 'course'}{os.sep}", "")
            outcome = Outcome(usage_error=text, lacks_toolchain=isinstance(error, MissingToolchain))
        except GraderFault as fault:
            outcome = Outcome(fault=str(fault))
        (folder / OUTCOME_FILE).write_bytes(msgspec.msgpack.encode(outcome))
    except KeyboardInterrupt:
        shutil.rmtree(folder, ignore_errors=True)
        sys.exit(128 + signal.SIGTERM)
    os._exit(0)  # tearing the interpreter down takes a tenth of a grading


if __name__ == "__main__":
    main()
