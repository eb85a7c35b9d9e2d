"""A process of another user, for root in a platform's container, where namespaces are denied."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from grader.sandbox.base import Job, Process, confined, worker_user
from grader.sandbox.local import LocalProcess, NoSandbox, host_environment, python_for


class OtherUser(NoSandbox):
    """Only file permissions confine it, so the course's folder must be closed to other users."""

    name = "user"

    def problem(self) -> str | None:
        if problem := super().problem():
            return problem
        if not (user := worker_user()):
            return "only root can run code as another user"
        command = [sys.executable, "-I", "-S", "-c", "import json"]
        try:
            subprocess.run(
                command, user=user, group=user, extra_groups=[], capture_output=True, check=True
            )
        except (OSError, subprocess.CalledProcessError):
            return f"another user cannot run {sys.executable}; install Python outside root's home"
        return None

    def start(self, job: Job) -> Process:
        user = worker_user()
        scratch = Path(tempfile.mkdtemp(prefix="grade-scratch-"))
        os.chown(scratch, user, user)
        os.chown(job.stage, 0, user)  # a reference's stage is not for the submission's user
        job.stage.chmod(0o750)
        processes = job.limits.processes
        command = confined(job, python_for(job), job.stage, user=user, processes=processes)
        return LocalProcess(command, host_environment(job, job.stage, scratch), job.limits, scratch)
