"""Starts or joins the Dask cluster that a batch runs on."""

import logging
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import dask
import psutil
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, Security

from grader.batch import machine
from grader.checks.calling.hardware import gpu_problem
from grader.model.errors import GraderFault, UsageError

NO_WORKER_SECONDS = 120  # with a running scheduler that has no workers
_BYTES_A_CORE = 1 << 30
_SLURM_CORES, _SLURM_GB_A_CORE = 4, 4
_SQUEUE_SECONDS = 10
# Each job runs in a process of its own, so Dask's monitoring and web pages are of no use.
_QUIET = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.large-graph-warning-threshold": "1GB",
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


@dataclass(frozen=True)
class Request:
    kind: str = "local"  # or "slurm", or a scheduler's address
    cores: int | None = None  # here, or in each Slurm job
    workers: int = 1  # Slurm jobs
    sbatch: list[str] = field(default_factory=list)
    tls: tuple[Path | None, Path | None, Path | None] = (None, None, None)  # CA, certificate, key

    def __post_init__(self) -> None:
        if self.kind not in ("local", "slurm") and ":" not in self.kind:
            raise UsageError(
                f"There is no cluster {self.kind!r}. "
                "Give local, slurm, or a scheduler's address such as tls://host:8786."
            )
        if self.kind != "slurm" and (self.sbatch or self.workers != 1):
            raise UsageError("--workers and --sbatch are for --cluster slurm.")
        if any(self.tls) and not self.kind.startswith("tls://"):
            raise UsageError("The TLS files are for a scheduler whose address starts with tls://.")
        for path in self.tls:
            if path and not path.is_file():
                raise UsageError(f"There is no file {path}.")

    def may_have_gpu(self, device: str) -> bool:
        if self.kind == "local" and device == "gpu" and (problem := gpu_problem()):
            raise UsageError(f"--device gpu was given, but {problem}.")
        return device != "virtual" and (self.kind != "local" or not gpu_problem())


class ClusterClient(NamedTuple):
    client: Any
    # Called while there is no worker, with the seconds since there was. Raises if none can come.
    require_future_worker: Callable[[float], None]


@contextmanager
def connect(request: Request, folder: Path) -> Iterator[ClusterClient]:
    """`folder` is for what a Slurm job must read, and for its logs."""
    for name in ("distributed", "dask_jobqueue", "tornado", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with dask.config.set(_QUIET), ExitStack() as stack:
        if request.kind == "local":
            yield _local(request, stack)
        elif request.kind == "slurm":
            yield _slurm(request, stack, folder.resolve())
        else:
            yield _running(request, stack)


def _local(request: Request, stack: ExitStack) -> ClusterClient:
    """Inside this process. A scheduler on a port would run anybody's code as this user."""
    room = psutil.virtual_memory().total // _BYTES_A_CORE
    cluster = LocalCluster(
        processes=False,
        n_workers=1,
        threads_per_worker=request.cores or max(min(CPU_COUNT, room), 1),
        memory_limit=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
        silence_logs=logging.CRITICAL,
    )
    client = stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))
    stack.callback(machine.stop_all)
    return ClusterClient(client, _require_a_worker_soon)


def _running(request: Request, stack: ExitStack) -> ClusterClient:
    names = ("tls_ca_file", "tls_client_cert", "tls_client_key")
    files = {name: str(path) for name, path in zip(names, request.tls, strict=True) if path}
    try:
        security = Security(**files, require_encryption=True) if files else None
        client = Client(request.kind, security=security, timeout=10, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = f" ({error.__cause__})" if error.__cause__ else ""
        raise UsageError(f"Cannot reach the scheduler {request.kind}: {error}{cause}") from error
    return ClusterClient(stack.enter_context(client), _require_a_worker_soon)


def _require_a_worker_soon(seconds: float) -> None:
    if seconds > NO_WORKER_SECONDS:
        raise GraderFault(f"The scheduler has had no worker for {NO_WORKER_SECONDS} s.")


def _slurm(request: Request, stack: ExitStack, folder: Path) -> ClusterClient:
    from dask_jobqueue import SLURMCluster

    if not shutil.which("sbatch"):
        raise UsageError("--cluster slurm needs sbatch. Run it on the cluster's login node.")
    own = dask.config.get("jobqueue.slurm")
    cores = request.cores or own["cores"] or _SLURM_CORES
    folder.mkdir(exist_ok=True)
    try:
        cluster = SLURMCluster(
            cores=cores,
            processes=1,
            memory=own["memory"] or f"{cores * _SLURM_GB_A_CORE}GiB",
            job_name="grade",
            job_extra_directives=[*(own["job-extra-directives"] or []), *request.sbatch],
            log_directory=str(folder),
            shared_temp_directory=str(folder),
            security=Security.temporary(),
            scheduler_options={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        )
        stack.enter_context(cluster)
        _require_accepted(cluster.job_script())
        cluster.scale(jobs=request.workers)
    except (OSError, ValueError, RuntimeError) as error:
        raise UsageError(f"Cannot start Slurm jobs: {error}") from error
    asked_at = time.monotonic()

    def require_a_job(seconds: float) -> None:
        nonlocal asked_at
        if time.monotonic() - asked_at < _SQUEUE_SECONDS:
            return
        asked_at = time.monotonic()
        queue = subprocess.run(["squeue", "--me", "-ho", "%i"], capture_output=True, text=True)
        ours = {job.job_id for job in cluster.workers.values()}
        if not queue.returncode and ours.isdisjoint(queue.stdout.split()):
            raise GraderFault(f"The Slurm jobs have ended. Their logs are in {folder}.")

    return ClusterClient(stack.enter_context(Client(cluster, set_as_default=False)), require_a_job)


def _require_accepted(script: str) -> None:
    """Dask submits in the background, where a refusal would go unseen."""
    trial = subprocess.run(["sbatch", "--test-only"], input=script, capture_output=True, text=True)
    if trial.returncode:
        raise UsageError(f"Slurm refuses the job: {trial.stderr.strip()}")
