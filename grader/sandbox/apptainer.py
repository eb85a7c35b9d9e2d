"""The Apptainer sandbox, for clusters. It needs no daemon, no root and no control group."""

import json
import os
import shutil
import tempfile
import threading
from pathlib import Path

from grader.model.limits import Limits
from grader.model.text import plain
from grader.sandbox import image
from grader.sandbox.base import (
    MEGABYTE,
    SCRATCH,
    STAGE,
    Job,
    Process,
    Sandbox,
    confined,
    environment,
    first_card,
    stage_worker,
    worker_user,
)
from grader.sandbox.local import LocalProcess

_PYTHON = f"{image.PREFIX}/bin/python3"
_DRIVER_LIBRARIES = "/.singularity.d/libs"  # where --nv puts them
_PROBE_SECONDS = 120
_ISOLATION = (
    *("--containall", "--no-init", "--no-eval", "--net", "--network=none", "--uts"),
    *("--no-home", "--no-mount=bind-paths,hostfs,cwd,sys", f"--cwd={SCRATCH}"),
    # All of /sys would include the user's control groups, which they may write.
    "--bind=/sys/devices/system/cpu:/sys/devices/system/cpu:ro",
)


class Apptainer(Sandbox):
    name = "apptainer"

    def problem(self) -> str | None:
        if not shutil.which("apptainer"):
            return "apptainer is not installed; on a cluster, load its module"
        if not os.path.exists(image.sif()):
            return f"there is no image {image.sif()}; run `grade image --sandbox apptainer`"
        with tempfile.TemporaryDirectory(prefix="grade-stage-") as stage:
            stage_worker(Path(stage))
            test = f"print(open('{image.PREFIX}/tag').read(), end='')"
            process = self.start(Job(["-c", test], Path(stage), Limits()))
            watchdog = threading.Timer(_PROBE_SECONDS, process.kill)
            watchdog.daemon = True
            watchdog.start()
            try:
                errors, tag = process.stderr.read(), process.stdout.read()
            finally:
                watchdog.cancel()
                process.close()
                process.stderr.close()
        if not tag:
            reason = " ".join(plain(errors[-400:].decode(errors="replace")).split())
            return f"apptainer cannot start Python in {image.sif()} ({reason or 'no answer'})"
        if tag.decode(errors="replace").strip() != image.tag():
            return f"{image.sif()} is for another version of grade; build it again"
        return None

    def start(self, job: Job) -> Process:
        # Where Apptainer cannot mount the image, it unpacks it here.
        temporary = Path(tempfile.mkdtemp(prefix="grade-scratch-"))
        # Not the rest, since a site's APPTAINER_BIND would show its file systems.
        variables = {n: os.environ[n] for n in ("PATH", "LD_LIBRARY_PATH") if n in os.environ}
        variables |= dict.fromkeys(("TMPDIR", "APPTAINER_CONFIGDIR"), str(temporary))
        return LocalProcess(command(job), variables, job.limits, temporary)


def command(job: Job) -> list[str]:
    limits = job.limits
    variables = environment(job, SCRATCH, [STAGE])
    variables["PATH"] = f"{image.PREFIX}/bin:{variables['PATH']}"
    variables["CUDA_VISIBLE_DEVICES"] = ""
    if job.gpu:
        variables |= {"CUDA_VISIBLE_DEVICES": first_card(), "LD_LIBRARY_PATH": _DRIVER_LIBRARIES}
    user = worker_user()
    stage = str(job.stage).replace('"', '""')  # a field of CSV
    return [
        *(shutil.which("apptainer") or "apptainer", "--silent", "--nocolor", "exec", *_ISOLATION),
        *([f"--security=uid:{user},gid:{user}"] if user else []),
        *(["--nv"] if job.gpu else []),
        f'--mount=type=bind,"source={stage}",destination={STAGE},ro',
        str(image.sif()),
        *(_PYTHON, "-I", "-S", str(STAGE / "grader/worker/startup/apptainer_init.py")),
        *(str(limits.disk_mb * MEGABYTE), str(limits.processes), json.dumps(variables)),
        *confined(job, _PYTHON, STAGE),
    ]
