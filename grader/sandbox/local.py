"""A child process on this machine, watched for memory and processes. Also `--sandbox none`."""

import contextlib
import os
import shutil
import signal
import site
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from pathlib import Path
from typing import IO

import psutil

from grader.model.limits import Limits
from grader.sandbox import cuda12
from grader.sandbox.base import MEGABYTE, Exit, Job, Process, Sandbox, confined, environment

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 0.5
# Where the driver and the toolkit are, and which card is ours. None of these is a secret.
_PASSED_ON = ("LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_PATH", "CUDA_VISIBLE_DEVICES")


def package_folders() -> list[Path]:
    """Where this Python's packages are installed."""
    folders = (Path(entry) for entry in sys.path if os.path.isabs(entry))
    return [folder for folder in folders if any(folder.glob("*.dist-info"))]


def own_environment(job: Job) -> Path | None:
    """The job's Python environment, if it is not ours."""
    return cuda12.installed() if job.gpu else None


def python_for(job: Job) -> str:
    own = own_environment(job)
    return str(cuda12.python_in(own)) if own else sys.executable


def host_environment(job: Job, stage: Path, scratch: Path) -> dict[str, str]:
    packages = cuda12.packages_in(own) if (own := own_environment(job)) else package_folders()
    variables = environment(job, scratch, [stage, *packages])
    if Path(site.getusersitepackages()) in packages:
        # After `pip install --user`. Numba and NVIDIA's loader need it as a site folder.
        variables |= {"PYTHONUSERBASE": site.getuserbase(), "PYTHONNOUSERSITE": ""}
    variables |= {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    return variables if job.gpu else variables | {"CUDA_VISIBLE_DEVICES": ""}


def _enlarge(*pipes: IO[bytes]) -> None:
    """Larger pipes carry the arrays of a speed case several times as fast."""
    import fcntl  # not on Windows, which has only Docker

    for pipe in pipes:
        with contextlib.suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, MEGABYTE)


class LocalProcess(Process):
    def __init__(
        self,
        command: list[str],
        variables: dict[str, str],
        limits: Limits,
        scratch: Path | None,
        folder: Path | None = None,
        descriptors: tuple[int, ...] = (),
    ) -> None:
        pipe = subprocess.PIPE
        self._child = subprocess.Popen(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=variables,
            cwd=folder or scratch or "/",
            pass_fds=descriptors,
            start_new_session=True,
        )
        assert self._child.stdin and self._child.stdout and self._child.stderr
        self.stdin, self.stdout = self._child.stdin, self._child.stdout
        self.stderr = self._child.stderr
        _enlarge(self.stdin, self.stdout)
        self._limits = limits
        self._scratch = scratch
        # Remembered, because a process whose parent has ended can no longer be found from ours.
        self._tree = {psutil.Process(self._child.pid)}
        self._limit = ""
        self._closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def kill(self) -> None:
        tree = self._members()
        if not self._closed.is_set():
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)
        for member in tree:
            with contextlib.suppress(psutil.Error):
                member.kill()

    def close(self) -> Exit:
        try:
            self._members()
            with contextlib.suppress(OSError):
                self.stdin.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(_GRACE_SECONDS)
        finally:
            self.kill()
            self._closed.set()
            status = self._child.wait()
            self.stdout.close()
            if self._scratch:
                shutil.rmtree(self._scratch, ignore_errors=True)
        return Exit(128 - status if status < 0 else status, self._limit)

    def _members(self, among: set[int] | None = None) -> set[psutil.Process]:
        """New ones are looked for `among` these. In a batch, reading every process is slow."""
        tree = {member for member in self._tree if member.is_running()}
        children = defaultdict(list)
        for pid in psutil.pids() if among is None else among:
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(pid)
                children[process.ppid()].append(process)
        unvisited = list(tree)
        while unvisited:
            found = children.pop(unvisited.pop().pid, [])
            tree.update(found)
            unvisited += found
        self._tree = tree
        return tree

    def _watch(self) -> None:
        """Resource limits bind one process each. This bounds their sum."""
        seen: set[int] = set()
        while not self._closed.wait(_POLL_SECONDS):
            present = set(psutil.pids())
            tree, seen = self._members(among=present - seen), present
            if len(tree) > self._limits.processes:
                self._limit = "processes"
            elif self._exceeds_memory(tree):
                self._limit = "memory"
            else:
                continue
            return self.kill()

    def _exceeds_memory(self, tree: set[psutil.Process]) -> bool:
        def total(exact: bool) -> int:
            used = 0
            for member in tree:
                with contextlib.suppress(psutil.Error):
                    usage = member.memory_full_info() if exact else member.memory_info()
                    used += getattr(usage, "pss", usage.rss)
            return used

        # The quick figure counts pages that forks share once for each.
        limit = self._limits.memory_mb * MEGABYTE
        return total(exact=False) > limit and total(exact=True) > limit


class NoSandbox(Sandbox):
    """Limits, but no isolation: for one's own code only."""

    name = "none"

    def problem(self) -> str | None:
        return None if sys.platform == "linux" else "NVIDIA's compilers need Linux; use Docker"

    def stage_inside(self, stage: Path) -> Path:
        return stage

    def start(self, job: Job) -> Process:
        scratch = Path(tempfile.mkdtemp(prefix="grade-scratch-"))
        command = confined(job, python_for(job), job.stage)
        return LocalProcess(command, host_environment(job, job.stage, scratch), job.limits, scratch)
