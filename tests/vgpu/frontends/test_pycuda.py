"""PyCUDA programs on the virtual GPU and, where they are right, on a real one."""

import ast
import contextlib
import importlib.util
import os
import shutil
import sys

import pytest

from grader.sandbox.selection import choose
from grader.worker.devices.pycuda import RealPycuda, put_nvcc_on_the_path
from grader.worker.loading.pruning import needed
from support import (
    ASSIGNMENTS,
    PROGRAMS,
    ROOT,
    Worker,
    cases_in,
    errors,
    graded,
    require_gpu,
    run_grade,
)

RIGHT = list(cases_in("pycuda_sound.py"))
BOTH = ["virtual", pytest.param("hardware", marks=pytest.mark.gpu)]


def require_pycuda():
    require_gpu()
    if not importlib.util.find_spec("pycuda"):
        pytest.skip("PyCUDA is not installed")


@pytest.fixture(scope="module")
def virtual():
    with contextlib.closing(Worker(choose("auto"), "virtual")) as worker:
        yield worker


@pytest.fixture(scope="module")
def hardware():
    require_pycuda()
    with contextlib.closing(Worker(choose("auto"), "gpu")) as worker:
        yield worker


def errors_of(answer):
    found = [*answer.reply.findings, *filter(None, [answer.reply.error])]
    return [finding for finding in found if finding.severity == "error"]


@pytest.mark.parametrize(("file", "function", "expected"), [*cases_in("pycuda_faulty.py"), *RIGHT])
def test_findings_and_their_lines(virtual, file, function, expected):
    found = errors_of(virtual.call(file, function))
    assert {(finding.code, finding.line) for finding in found} == expected, found


@pytest.mark.gpu
@pytest.mark.parametrize(("file", "function", "expected"), RIGHT)
def test_right_programs_are_right_on_hardware(hardware, file, function, expected):
    assert errors_of(hardware.call(file, function)) == []


@pytest.mark.parametrize("device", BOTH)
def test_it_refuses_what_pycuda_refuses(request, device):
    assert request.getfixturevalue(device).call("pycuda_refusals.py", "disagreements").value == ()


def test_registered_memory_is_the_arrays_own(virtual):
    assert virtual.call("pycuda_sound.py", "registered_memory").value.tolist() == [2] * 40


@pytest.mark.parametrize("device", BOTH)
def test_both_devices_give_one_trace(request, device):
    trace = request.getfixturevalue(device).call("pycuda_sound.py", "every_operation").reply.trace
    assert [(op.direction, op.nbytes) for op in trace.transfers] == [("h2d", 160), ("d2h", 80)]
    own, library = trace.launches
    assert (own.name, own.block, own.by_library) == ("scale", (64, 1, 1), False)
    assert library.by_library
    assert device == "hardware" or own.library == library.library == "pycuda"


@pytest.mark.gpu
def test_a_failure_inside_a_library_is_not_the_students():
    """PyCUDA raises one for registered memory, and when it frees an object during an exception."""
    require_gpu()
    with contextlib.closing(Worker(choose("auto"), "gpu")) as worker:
        error = worker.call("unruly.py", "system_error").reply.error
    assert error.code == "unsupported" and "SystemError" in error.message


@pytest.mark.gpu
def test_the_end_of_a_call_waits_for_pycudas_work(hardware):
    (launch,) = hardware.call("pycuda_sound.py", "unfinished_work").reply.trace.launches
    assert launch.duration_ms > 0


@pytest.mark.parametrize(
    ("symbol", "words", "is_library"),
    [
        ("axpbyz", "pycuda", True),
        ("sqrtf_kernel", "pycuda", True),
        ("reduce_kernel_stage1", "pycuda", True),
        ("reduce_kernel_stage1", "pycuda ReductionKernel", False),
        ("multiply", "pycuda multiply", False),
        ("matmul_kernel", "pycuda", False),
        ("axpbyz", "cupy", False),
    ],
)
def test_the_profiler_tells_pycudas_kernels_by_name(symbol, words, is_library):
    pytest.importorskip("cupti")
    from grader.worker.devices.cupti import is_library_kernel

    assert is_library_kernel(symbol, set(words.split())) == is_library


def test_a_gpu_machine_without_pycuda_is_noticed(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    library = RealPycuda()
    assert not library.was_missed
    with pytest.raises(ImportError):
        importlib.import_module("pycuda.autoinit")
    assert library.was_missed


@pytest.mark.parametrize("folder", ["toolkit/bin", "site-packages/nvidia/cu13/bin"])
def test_nvcc_is_found_off_the_path(monkeypatch, tmp_path, folder):
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / folder / "nvcc").touch(0o755)
    monkeypatch.setattr(sys, "path", [str(tmp_path / "site-packages")])
    monkeypatch.setattr(os, "environ", {"PATH": "/none", "CUDA_HOME": str(tmp_path / "toolkit")})
    put_nvcc_on_the_path()
    assert shutil.which("nvcc") == str(tmp_path / folder / "nvcc")


@pytest.mark.slow
def test_numba_stays_unloaded(monkeypatch, tmp_path):
    (tmp_path / "probe.py").write_text(
        (PROGRAMS / "pycuda_sound.py").read_text()
        + "\nimport sys\ndef loaded():\n    every_operation()\n    return list(sys.modules)"
    )
    monkeypatch.setattr("support.PROGRAMS", tmp_path)
    with contextlib.closing(Worker(choose("auto"), "virtual")) as worker:
        modules = worker.call("probe.py", "loaded").value
    assert "pycuda" in modules and "numba" not in modules


@pytest.mark.slow
def test_a_script_must_make_a_context(tmp_path):
    lines = ["import pycuda.driver as cuda", "cuda.init()", "cuda.Device(0).make_context()"]
    lines += ["cuda.mem_alloc(4)", "cuda.Context.pop()", "cuda.mem_alloc(4)"]
    (tmp_path / "script.py").write_text("\n".join(lines))
    finished = run_grade("run", tmp_path / "script.py")
    said = finished.stdout + finished.stderr
    assert finished.returncode == 1 and "script.py:6" in said and "LogicError" in said


@pytest.mark.slow
@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_the_reference_earns_all_that_needs_no_gpu(assignment):
    result = graded(assignment, ROOT / "reference" / assignment / "pycuda")
    assert (result["score"], result["unmeasured"], result["findings"]) == (80, 20, [])


@pytest.mark.slow
@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_the_template_earns_nothing(assignment):
    result = graded(assignment, ROOT / "student_template" / assignment / "pycuda")
    assert result["score"] == 0
    assert [finding["hint"] for finding in errors(result)] == ["This part is still to be written."]


@pytest.mark.gpu
@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_the_reference_earns_everything(assignment):
    require_pycuda()
    result = graded(assignment, ROOT / "reference" / assignment / "pycuda", device="gpu")
    assert (result["score"], result["device"]["kind"], result["findings"]) == (100, "gpu", [])


@pytest.mark.gpu
def test_without_pycuda_speed_is_unmeasured():
    require_gpu()
    if importlib.util.find_spec("pycuda"):
        pytest.skip("PyCUDA is installed")
    result = graded("assignment1", ROOT / "reference/assignment1/pycuda", device="gpu")
    assert (result["score"], result["unmeasured"]) == (80, 20)


def test_pruning_keeps_the_upload_of_a_modules_constants():
    needed_lines = [
        "module = SourceModule(TEXT)",
        "address, _ = module.get_global('weights')",
        "memcpy_htod(address, WEIGHTS)",
        "memcpy_htod(module.get_global('bias')[0], BIAS)",
        "solve = module.get_function('solve')",
    ]
    body = ast.parse("\n".join([*needed_lines, "benchmark()"])).body
    assert list(needed(body, {"solve"}, is_gentle=True)) == body[:-1]
