"""One set of promises, kept by every sandbox."""

import contextlib
import signal
import socket
import subprocess
import time
import uuid
from pathlib import Path

import numpy as np
import psutil
import pytest

from grader.model.errors import GraderFault, UsageError
from grader.model.limits import Limits
from grader.sandbox import apptainer, docker, image
from grader.sandbox.base import Job
from support import GRADE, PROGRAMS, ROOT, TIME_SCALE, Worker, graded, require_sandbox

ISOLATING = ["bubblewrap", "apptainer", pytest.param("docker", marks=pytest.mark.docker)]
EVERY = [*ISOLATING, "none"]
SMALL = Limits(seconds=10, memory_mb=512, processes=32, disk_mb=16, output_kb=4)

isolating = pytest.mark.parametrize("name", ISOLATING)
every = pytest.mark.parametrize("name", EVERY)


@pytest.fixture
def worker(name, monkeypatch):
    monkeypatch.setenv("COURSE_TOKEN", "the-secret-value")
    with contextlib.closing(Worker(require_sandbox(name), "cpu", SMALL)) as worker:
        yield worker


def value_of(worker, function, *arguments):
    answer = worker.call("unruly.py", function, *arguments)
    assert answer.reply.error is None
    return answer.value


def error_of(worker, function):
    return worker.call("unruly.py", function).reply.error


def source_of(finding):
    return (PROGRAMS / finding.file).read_text().splitlines()[finding.line - 1]


def processes_with(word):
    return [
        p for p in psutil.process_iter(["cmdline"]) if word in " ".join(p.info["cmdline"] or [])
    ]


def wait_until(condition):
    due = time.monotonic() + 20 * TIME_SCALE
    while not condition():
        assert time.monotonic() < due
        time.sleep(0.05)


def containers_in(folder):
    found = image.connect().containers.list(all=True, filters={"label": docker.LABEL})
    return [c for c in found if c.attrs["Mounts"][0]["Source"].startswith(str(folder))]


@every
def test_arrays_cross_whole(worker):
    array = np.random.default_rng(0).random((700, 900))
    back, number = value_of(worker, "echo", array, 2.5)
    assert (back == array).all() and number == 2.5


@isolating
def test_no_root(worker):
    user, capabilities, no_new_privileges = value_of(worker, "identity")
    assert user != 0 and capabilities == 0 and no_new_privileges


@isolating
def test_no_secrets(worker):
    assert "the-secret-value" not in " ".join(value_of(worker, "environments"))


@isolating
def test_no_network(worker):
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert value_of(worker, "network", server.getsockname()[1]) == (False, ("lo",))


@isolating
def test_only_scratch_is_writable(worker):
    assert value_of(worker, "writable") == (".",)


@isolating
def test_no_sight_of_the_course_or_of_other_submissions(worker, tmp_path):
    paths = [ROOT / "reference", ROOT / "assignments", ROOT / "grader", tmp_path, worker.stage]
    assert value_of(worker, "visible", *map(str, paths)) == ()
    assert value_of(worker, "grader_parts") == ("model", "vgpu", "worker")


def test_a_course_inside_a_visible_folder_is_masked():
    inside = Path(pytest.__file__).parent
    sandbox = require_sandbox("bubblewrap")
    for hidden, expected in (((), (pytest.__file__,)), ((inside,), ())):
        with contextlib.closing(Worker(sandbox, "cpu", hidden=hidden)) as worker:
            assert value_of(worker, "visible", pytest.__file__) == expected


@isolating
def test_disk_limit(worker):
    assert "limit on disk space" in error_of(worker, "fill_disk").hint


@every
def test_memory_limit_names_the_line(worker):
    finding = error_of(worker, "hog_memory")
    assert finding.code == "out-of-memory" and "the limit is met here" in source_of(finding)


@every
def test_memory_limit_counts_shared_memory(worker):
    finding = error_of(worker, "hog_shared_memory")
    assert finding.code == "out-of-memory" and "512 MB" in finding.message


@every
def test_process_limit(worker):
    finding = error_of(worker, "start_processes")
    assert (
        "limit" in finding.message + finding.hint and "processes" in finding.message + finding.hint
    )


@every
def test_time_limit_stops_a_native_call(name):
    with contextlib.closing(Worker(require_sandbox(name), "cpu", Limits(seconds=1))) as worker:
        finding = error_of(worker, "spin")
        assert finding.code == "timeout" and "sleep(600)" in source_of(finding)
        assert value_of(worker, "echo", 1) == (1,)


@every
def test_output_is_capped_and_is_no_channel(worker):
    assert value_of(worker, "flood") == "done"
    assert len(worker.connection.output.head) <= 4096 < worker.connection.output.total


@every
def test_crashes(worker):
    finding = error_of(worker, "segfault")
    assert finding.code == "crash" and "SIGSEGV" in finding.message
    assert "the fault is here" in source_of(finding)
    assert error_of(worker, "quit_quietly").code == "crash"
    assert error_of(worker, "half_a_reply").code == "crash"
    assert "EOFError" in error_of(worker, "read_input").message


@every
def test_nothing_outlives_the_worker(worker, name):
    daemon = f"daemon-{uuid.uuid4().hex}"
    value_of(worker, "leave_a_daemon", daemon)
    assert processes_with(daemon)
    worker.connection.close()
    wait_until(lambda: not processes_with(daemon))
    assert name != "docker" or not containers_in(worker.stage)


@every
@pytest.mark.parametrize("signal_", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "terminate"])
def test_an_interrupt_leaves_nothing_behind(name, signal_, tmp_path, monkeypatch):
    require_sandbox(name)
    daemon, temporary = f"daemon-{uuid.uuid4().hex}", tmp_path / "temporary"
    temporary.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    source = (PROGRAMS / "unruly.py").read_text() + f"\nleave_a_daemon({daemon!r})\nspin()\n"
    (tmp_path / "vector_add.py").write_text(source)
    with subprocess.Popen(
        [*GRADE, "assignment1", tmp_path, f"--sandbox={name}", "--device=virtual"],
        stderr=subprocess.PIPE,
    ) as command:
        wait_until(lambda: processes_with(daemon))
        family = psutil.Process(command.pid).children(recursive=True)
        command.send_signal(signal_)
        assert b"Traceback" not in command.stderr.read()
    assert command.returncode == 130
    wait_until(lambda: not processes_with(daemon) and not any(map(_is_alive, family)))
    assert list(temporary.iterdir()) == []
    assert name != "docker" or not containers_in(temporary)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bubblewrap", "apptainer"])
def test_a_worker_dies_with_a_grader_that_is_killed(name, tmp_path, monkeypatch):
    require_sandbox(name)
    daemon = f"daemon-{uuid.uuid4().hex}"
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    source = (PROGRAMS / "unruly.py").read_text() + f"\nleave_a_daemon({daemon!r})\nspin()\n"
    (tmp_path / "vector_add.py").write_text(source)
    arguments = [tmp_path / "vector_add.py", f"--sandbox={name}", "--device=virtual"]
    with subprocess.Popen([*GRADE, "assignment1", *arguments, "--time-scale=100"]) as command:
        wait_until(lambda: processes_with(daemon))
        family = psutil.Process(command.pid).children(recursive=True)
        command.kill()
    wait_until(lambda: not processes_with(daemon) and not any(map(_is_alive, family)))


def _is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@every
def test_a_submission_is_graded(name):
    require_sandbox(name)
    result = graded("assignment1", ROOT / "examples/assignment1/missing_guard", f"--sandbox={name}")
    assert (result["sandbox"], result["score"], result["unmeasured"]) == (name, 75, 0)
    assert [(finding["code"], finding["line"]) for finding in result["findings"]] == [
        ("out-of-bounds", 9)
    ]


def test_docker_is_asked_for_one_named_card(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-1234,GPU-5678")
    (request,) = docker.settings(Job([], tmp_path, SMALL, gpu=True))["device_requests"]
    assert (request.device_ids, request.capabilities, request.count) == (["GPU-1234"], [["gpu"]], 0)
    assert docker.settings(Job([], tmp_path, SMALL))["device_requests"] == []


def engine_answer(name, version):
    return {"Version": version, "Components": [{"Name": name, "Version": version}]}


@pytest.mark.parametrize("version", ["5.4.0", "5.10.1-dev", "6.0.0"])
def test_podman_is_asked_for_the_card_by_its_cdi_name(monkeypatch, tmp_path, version):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-1234,GPU-5678")
    podman = docker.podman_version(engine_answer("Podman Engine", version))
    settings = docker.settings(Job([], tmp_path, SMALL, gpu=True), podman)
    (request,) = settings["device_requests"]
    assert (request.driver, request.device_ids) == ("cdi", ["nvidia.com/gpu=GPU-1234"])
    assert settings["security_opt"] == ["no-new-privileges", "label=disable"]
    assert docker.podman_version(engine_answer("Engine", version)) is None


def test_a_podman_that_would_attach_nothing_is_refused_only_for_the_gpu(tmp_path):
    podman = docker.podman_version(engine_answer("Podman Engine", "4.9.3"))
    with pytest.raises(GraderFault, match=r"Podman 4\.9 cannot give a container a GPU"):
        docker.settings(Job([], tmp_path, SMALL, gpu=True), podman)
    settings = docker.settings(Job([], tmp_path, SMALL), podman)
    assert (settings["device_requests"], settings["security_opt"]) == ([], ["no-new-privileges"])


def test_apptainer_shows_neither_home_nor_what_a_site_binds(monkeypatch, tmp_path):
    monkeypatch.setenv("APPTAINER_BIND", str(tmp_path))
    monkeypatch.setenv("APPTAINERENV_TOKEN", "the-secret-value")
    own = [tmp_path, "/sys/fs/cgroup", *Path.home().glob("[!.]*")]
    with contextlib.closing(Worker(require_sandbox("apptainer"), "cpu")) as worker:
        assert value_of(worker, "visible", *map(str, own)) == ()
        assert "the-secret-value" not in " ".join(value_of(worker, "environments"))


def test_apptainer_is_asked_for_one_named_card(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-1234,GPU-5678")
    words = apptainer.command(Job([], tmp_path, SMALL, gpu=True))
    assert "--nv" in words and '"CUDA_VISIBLE_DEVICES": "GPU-1234"' in " ".join(words)
    words = apptainer.command(Job([], tmp_path, SMALL))
    assert "--nv" not in words and "GPU-1234" not in " ".join(words)


def test_with_no_image_apptainer_is_not_started(monkeypatch, tmp_path):
    (tmp_path / "apptainer").touch(0o755)  # empty, so starting it would raise
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("GRADE_IMAGE", str(tmp_path / "absent.sif"))
    assert "there is no image" in apptainer.Apptainer().problem()


@pytest.mark.parametrize(
    ("sandbox", "output", "cause"),
    [("bubblewrap", None, "no image for"), ("docker", "a.sif", "--output"), ("auto", "a", ".sif")],
)
def test_an_image_that_cannot_be_built_is_refused(sandbox, output, cause, tmp_path):
    with pytest.raises(UsageError, match=cause):
        list(image.build(sandbox, None, None, output and tmp_path / output))
