"""The environment for a GPU whose driver is for CUDA 12. None of this needs the GPU."""

import sys
import venv
from types import SimpleNamespace

import pytest

from grader.model.errors import UsageError
from grader.model.limits import Limits
from grader.sandbox import cuda12
from grader.sandbox.base import Job, stage_worker
from support import ROOT, require_sandbox, run_grade

on_the_host = pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])

COMPILES = """
import grader.worker.server, grader.worker.devices.real_gpu, grader.worker.devices.contention
from cupy_backends.cuda.libs import nvrtc
from numba import cuda, float32

def kernel(cells):
    cells[cuda.grid(1)] += 1

print(cuda.compile_ptx(kernel, (float32[::1],), cc=(8, 0))[0])
program = nvrtc.createProgram("__global__ void kernel(float* x) { *x += 1; }", "k.cu", [], [])
nvrtc.compileProgram(program, [])
print(nvrtc.getPTX(program).decode())
"""


def printed_by(code, sandbox, stage, *, gpu):
    if not stage.exists():
        stage_worker(stage)
    process = require_sandbox(sandbox).start(Job(["-c", code], stage, Limits(), gpu))
    said, complaint = process.stdout.read(), process.stderr.read()
    assert process.close().status == 0, complaint.decode()
    return said.decode().strip()


@on_the_host
def test_only_a_real_gpus_worker_gets_it_and_only_when_it_is_whole(sandbox, tmp_path, monkeypatch):
    folder, stage = tmp_path / "cuda12", tmp_path / "stage"
    monkeypatch.setenv("GRADE_CUDA12", str(folder))
    venv.create(folder, symlinks=True)
    code = "import sys, importlib.util as u; print(sys.prefix, bool(u.find_spec('numba')))"
    (folder / cuda12._STAMP).touch()
    assert printed_by(code, sandbox, stage, gpu=True) == f"{sys.prefix} True"
    (folder / cuda12._STAMP).write_text(cuda12._contents())
    assert printed_by(code, sandbox, stage, gpu=True) == f"{folder} False"
    assert printed_by(code, sandbox, stage, gpu=False) == f"{sys.prefix} True"


@pytest.mark.slow
@on_the_host
def test_its_compilers_are_those_of_cuda_12(sandbox, tmp_path):
    if not cuda12.installed():
        pytest.skip("`grade cuda12` has not been run")
    said = printed_by(COMPILES, sandbox, tmp_path / "stage", gpu=True)
    assert said.count("Cuda compilation tools, release 12.") == 2


def test_a_folder_with_other_files_is_left_alone(tmp_path, monkeypatch):
    if problem := cuda12.problem():
        pytest.skip(problem)
    monkeypatch.setenv("GRADE_CUDA12", str(tmp_path))
    (tmp_path / "thesis.tex").write_text("mine")
    finished = run_grade("cuda12")
    assert finished.returncode == 2 and "holds other files" in finished.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


@pytest.mark.parametrize(
    ("machine", "python", "words"),
    [("aarch64", (3, 12), "only for x86-64"), ("x86_64", (3, 13), "needs Python 3.11 or 3.12")],
)
def test_where_the_profiler_has_no_wheel_nothing_is_fetched(
    tmp_path, monkeypatch, machine, python, words
):
    monkeypatch.setenv("GRADE_CUDA12", str(tmp_path / "cuda12"))
    monkeypatch.setattr("platform.machine", lambda: machine)
    monkeypatch.setattr(cuda12, "sys", SimpleNamespace(platform="linux", version_info=python))
    with pytest.raises(UsageError, match=words):
        cuda12.install(None)
    assert list(tmp_path.iterdir()) == []


def test_only_nvidias_libraries_differ_from_the_usual_ones():
    usual = (ROOT / "grader/worker/requirements.txt").read_text().splitlines()
    own = set(cuda12.REQUIREMENTS.read_text().splitlines()[1:]).difference(usual)
    assert all(line.startswith(("cuda-bindings", "cuda-toolkit", "cupy-")) for line in own)
