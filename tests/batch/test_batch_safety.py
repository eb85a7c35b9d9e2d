"""Batches that are killed, crowded or short of room, and batches on other machines."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest
from distributed import Security

from batches import (
    HALF_RIGHT,
    RIGHT,
    SLEEPY,
    arguments,
    batch,
    class_in,
    course_in,
    eventually,
    grades,
    results,
    running,
    started,
)
from support import GRADE, require_sandbox

pytestmark = pytest.mark.slow
FULL = ("graded", "10")


def test_a_killed_batch_leaves_nothing_running_and_goes_on_where_it_was(tmp_path):
    course_in(tmp_path)
    class_in(tmp_path, {"a": RIGHT, "b": SLEEPY, "c": HALF_RIGHT})
    command = started(tmp_path, "--cores=1")
    eventually(lambda: results(tmp_path) and running(command, "grader.worker"))
    assert "Another batch is running" in batch(tmp_path, status=2)
    family = command.children(recursive=True)
    command.kill()
    command.communicate()
    assert not psutil.wait_procs(family, timeout=30)[1]
    done = len(results(tmp_path))
    assert f"{3 - done} graded in this run" in batch(tmp_path)
    assert grades(tmp_path) == {"a": FULL, "b": FULL, "c": ("graded", "4")}


def test_killing_a_grading_or_its_sandbox_costs_the_student_nothing(tmp_path):
    course_in(tmp_path)
    marked = "import ctypes\nctypes.CDLL(None).prctl(15, b'at work')\n"  # names the process
    class_in(tmp_path, {"a": SLEEPY.replace("    time.", f"    exec({marked!r})\n    time.")})
    command, killed = started(tmp_path), []

    def at_work():
        found = [each for each in running(command, "grader.worker") if each not in killed]
        return [each for each in found if each.name() == "at work"]

    killed += eventually(at_work)
    killed[0].kill()
    eventually(at_work)
    running(command, "grader.batch.job_process")[0].kill()
    said, _ = command.communicate()
    assert command.returncode == 0, said
    assert grades(tmp_path) == {"a": FULL}


def test_a_full_disk_stops_the_batch_and_spoils_nothing(tmp_path):
    require_sandbox("bubblewrap")
    course_in(tmp_path)
    class_in(tmp_path, {"a": RIGHT, "b": HALF_RIGHT, "c": RIGHT})
    out, saved = tmp_path / "out", tmp_path / "saved"
    out.mkdir()
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", "49152", "--tmpfs", out]
    then_save = ["sh", "-c", 'o=$1 s=$2; shift 2; "$@"; e=$?; cp -r "$o" "$s"; exit $e', "sh"]
    command = [*small_disk, *then_save, out, saved, *GRADE, *arguments(tmp_path, "--sandbox=none")]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 3 and "No space left on device" in finished.stderr
    out.rmdir()
    saved.rename(out)
    assert 0 < len(results(tmp_path)) < 3 and not list(out.rglob("*.draft"))
    batch(tmp_path)
    assert grades(tmp_path) == {"a": FULL, "b": ("graded", "4"), "c": FULL}


def test_workers_behind_tls_need_no_shared_folder_and_one_may_be_lost(tmp_path):
    require_sandbox("bubblewrap")
    private, public = tmp_path / "private", tmp_path / "public"
    course_in(private)
    class_in(private, {"a": SLEEPY, "b": SLEEPY + "\n", "c": HALF_RIGHT})
    public.mkdir()
    security, certificate, key = Security.temporary(), public / "cert.pem", public / "key.pem"
    certificate.write_text(security.tls_ca_file)
    key.write_text(security.tls_client_key)
    tls = [f"--tls-ca-file={certificate}", f"--tls-cert={certificate}", f"--tls-key={key}"]
    blind = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", private, "--die-with-parent"]
    common = [*tls, "--host=127.0.0.1", "--protocol=tls", "--no-dashboard"]
    common += ["--dashboard-address=127.0.0.1:0", f"--scheduler-file={public / 'address'}"]
    with ExitStack() as stack:

        def dask(role, *options):
            command = [*blind, sys.executable, "-m", "dask", role, *common, *options]
            process = psutil.Popen(command, stderr=subprocess.DEVNULL, cwd=public)
            stack.callback(lambda: process.poll() is None and (process.kill(), process.wait()))
            return process

        dask("scheduler", "--port=0")
        workers = [dask("worker", "--nthreads=1", "--no-nanny") for _ in range(2)]
        written = eventually(lambda: [p.read_text() for p in public.glob("address") if p.stat()[6]])
        address = json.loads(written[0])["address"]
        command = started(private, "--cluster", address, "--sandbox=none", *tls)
        eventually(lambda: all(running(worker, "grader.batch.job_process") for worker in workers))
        workers[0].kill()
        said, _ = command.communicate()
    assert command.returncode == 0, said
    assert grades(private) == {"a": FULL, "b": FULL, "c": ("graded", "4")}


@pytest.mark.skipif(not shutil.which("sbatch"), reason="needs Slurm")
def test_a_batch_runs_through_slurm(tmp_path):
    if subprocess.run(["scontrol", "ping"], capture_output=True).returncode:
        pytest.skip("Slurm's controller is not running")
    course_in(tmp_path)
    class_in(tmp_path, {"a": RIGHT, "b": HALF_RIGHT})
    said = batch(tmp_path, "--cluster=slurm", "--sbatch=--partition=no-such", status=2)
    assert "Slurm refuses the job" in said
    batch(tmp_path, "--cluster=slurm", "--workers=2", "--cores=1")
    assert grades(tmp_path) == {"a": FULL, "b": ("graded", "4")}
