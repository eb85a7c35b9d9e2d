"""What a batch asks of a Dask worker: to describe its machine, and to do a job."""

import os
import platform
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import NamedTuple

import msgspec
import psutil

from grader.batch import file_bundle
from grader.batch.job import Job, Outcome
from grader.checks.calling.hardware import cards
from grader.model.errors import UsageError
from grader.model.text import plain
from grader.sandbox import selection

JOB_FILE, OUTCOME_FILE = "job", "outcome"
JOB_SECONDS = 1800  # a grading's own limits end it long before
_PACKAGES = ("grade", "numpy", "numba", "numba-cuda", "cuda-toolkit", "pyopencl", "pytest")
# What a grading on a card may need there, and on the host.
_CARD_BYTES, _HOST_BYTES = 4 << 30, 6 << 30
_MAX_SLOTS = 12
_running: set[subprocess.Popen[bytes]] = set()


class Machine(NamedTuple):
    host: str
    code: str
    sandbox: str
    slots: dict[str, int]  # for each card, how many gradings may share it


def describe(sandbox: str, device: str) -> Machine:
    chosen = selection.choose(sandbox).name
    if chosen == "none" and sandbox != "none":
        raise UsageError(
            "No sandbox works, and a batch runs other people's code. `grade doctor` says what is "
            "missing. To grade without one all the same, give --sandbox none."
        )
    found = [] if device == "virtual" else cards()
    most = min(psutil.virtual_memory().total // _HOST_BYTES // max(len(found), 1), _MAX_SLOTS)
    slots = {card.uuid: max(min(card.memory_bytes // _CARD_BYTES, most), 1) for card in found}
    return Machine(platform.node(), code_hash(), chosen, slots)


def run_job(job: Job) -> Outcome:
    try:
        with tempfile.TemporaryDirectory(prefix="grade-job-", ignore_cleanup_errors=True) as name:
            return _run_in(Path(name), job)
    except OSError as error:
        return Outcome(fault=f"On {platform.node()}: {error}")


def stop_all() -> None:
    for child in list(_running):
        child.terminate()


@cache
def code_hash() -> str:
    """A hash of the grader itself. Two installations of one version number can differ."""
    package = Path(__file__).parents[1]
    sources = {path.relative_to(package).as_posix(): path for path in package.rglob("*.py")}
    own = {name: path for name, path in sources.items() if not name.startswith("builtin/")}
    files = {name: path.read_bytes().replace(b"\r\n", b"\n") for name, path in own.items()}
    return file_bundle.sha256(file_bundle.pack(files))[:12]


def versions() -> dict[str, str]:
    found = {"code": code_hash(), "python": platform.python_version()}
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def _run_in(folder: Path, job: Job) -> Outcome:
    (folder / JOB_FILE).write_bytes(msgspec.msgpack.encode(job))
    variables = os.environ | {"CUDA_VISIBLE_DEVICES": job.card, "TMPDIR": str(folder)}
    variables |= {"OPENBLAS_NUM_THREADS": "1"}  # the other cores have jobs of their own
    with (
        (folder / "log").open("w+b") as log,
        # -P keeps the current folder, which may hold submissions, off the import path.
        subprocess.Popen(
            [sys.executable, "-P", "-m", "grader.batch.job_process", str(folder)],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env=variables,
            start_new_session=True,
        ) as child,
    ):
        _running.add(child)
        try:
            status = child.wait(JOB_SECONDS * max(job.time_scale, 1))
        except subprocess.TimeoutExpired:
            child.kill()
            return Outcome(fault="The grading did not end.")
        finally:
            _running.discard(child)
        if status == 0:
            return msgspec.msgpack.decode((folder / OUTCOME_FILE).read_bytes(), type=Outcome)
        log.seek(0)
        last_line = log.read().decode(errors="replace").strip().rpartition("\n")[2]
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        return Outcome(fault=f"The grading {how}. {plain(last_line, 300)}".strip())
