"""CuPy programs on the virtual GPU and, where they are right, on a real one."""

import contextlib
import importlib.util
import sys
from types import SimpleNamespace

import pytest

import grader
from grader.model.errors import GraderFault
from grader.model.messages import Call
from grader.model.trace import Compile
from grader.sandbox.selection import choose
from grader.worker.errors.missing_library import MissingCupy
from support import PROGRAMS, Worker, cases_in, require_gpu

RIGHT = list(cases_in("cupy_sound.py"))


@pytest.fixture(scope="module")
def virtual():
    with contextlib.closing(Worker(choose("auto"), "virtual")) as worker:
        yield worker


@pytest.fixture(scope="module")
def hardware():
    require_gpu()
    if not importlib.util.find_spec("cupy"):
        pytest.skip("CuPy is not installed")
    with contextlib.closing(Worker(choose("auto"), "gpu")) as worker:
        yield worker


def errors_of(answer):
    found = [*answer.reply.findings, *filter(None, [answer.reply.error])]
    return [finding for finding in found if finding.severity == "error"]


@pytest.mark.parametrize(("file", "function", "expected"), [*cases_in("cupy_faulty.py"), *RIGHT])
def test_findings_and_their_lines(virtual, file, function, expected):
    found = errors_of(virtual.call(file, function))
    assert {(finding.code, finding.line) for finding in found} == expected, found
    assert all(finding.file == file for finding in found)


@pytest.mark.gpu
@pytest.mark.parametrize(("file", "function", "expected"), RIGHT)
def test_right_programs_are_right_on_hardware(hardware, file, function, expected):
    assert errors_of(hardware.call(file, function)) == []


@pytest.mark.parametrize(
    ("function", "words"),
    [
        ("case_no_guard", "of x"),
        ("case_python_float_for_a_float", "factor of scale is declared float, but got"),
        ("case_misspelt_variable", 'Identifier "indx" is undefined.'),
        ("case_a_function_that_we_lack", "cupy.histogramdd"),
        ("case_a_lack_that_the_program_swallows", "cupy.ndarray.toDlpack"),
        ("case_a_module_that_we_lack", "cupyx.scipy.sparse.eye"),
        ("case_a_header_that_we_lack", "cupy/complex.cuh"),
    ],
)
def test_a_message_names_the_thing(virtual, function, words):
    (finding,) = errors_of(virtual.call("cupy_faulty.py", function))
    assert words in finding.message


@pytest.mark.parametrize("device", ["virtual", pytest.param("hardware", marks=pytest.mark.gpu)])
def test_both_devices_give_one_trace(request, device):
    trace = request.getfixturevalue(device).call("cupy_sound.py", "every_operation").reply.trace
    lines = (PROGRAMS / "cupy_sound.py").read_text().splitlines()
    assert [(op.direction, op.nbytes, lines[op.where.line - 1]) for op in trace.transfers] == [
        ("h2d", 400, "    x = cp.asarray(ramp(100))"),
        ("d2h", 400, "    return y.get()"),
    ]
    own, library = trace.launches
    assert (own.name, own.grid, own.block, own.by_library) == (
        "twice",
        (4, 1, 1),
        (32, 1, 1),
        False,
    )
    assert library.name.startswith("cupy_add") and library.by_library


def test_a_slip_of_the_look_alike_is_our_fault_even_if_the_program_swallows_it(virtual):
    with pytest.raises(GraderFault, match="AttributeError"):
        virtual.call("cupy_faulty.py", "trip_the_look_alike")


def test_every_function_takes_the_parameters_of_the_real_one(virtual):
    assert virtual.call("cupy_probe.py", "unlike_signatures").value == ()


def test_a_python_loop_over_single_cells_is_serial(virtual):
    trace = virtual.call("cupy_faulty.py", "add_one_at_a_time", 300).reply.trace
    with pytest.raises(AssertionError) as failure:
        grader.assert_parallel([SimpleNamespace(trace=trace, arguments=(300,))], arithmetic=float)
    assert failure.value.finding.code == "serial-kernel"


def test_text_is_compiled_once_for_each_import(virtual):
    for _ in range(2):
        text = 'extern "C" __global__ void idle() {}'
        operations = virtual.call("cupy_sound.py", "first_launch", text).reply.trace.operations
        assert [isinstance(op, Compile) for op in operations[:3]] == [True, False, False]


def test_only_computed_cells_count_as_the_work_of_the_device(virtual):
    plain = virtual.call("cupy_sound.py", "moved_and_computed").value
    request = Call(seconds=virtual.limits.seconds, disturb="strong")
    disturbed = virtual.connection.ask(request, ()).value
    assert (plain != disturbed).tolist() == [True] * 4 + [False] * 4


@pytest.mark.parametrize(
    ("symbol", "is_library"),
    [
        ("cupy_multiply__float32_float32_float32", True),
        ("_ZN7cutlass7Kernel2I43cutlass_80_simt_sgemm_256x128_8x4_nn_align1EEvNT_6ParamsE", True),
        ("sm90_xmma_gemm_f64f64_f64f64_f64_nn_n_tilesize128x64x16_stage3", True),
        ("_ZN8internal5gemvx6kernelIiiffffLb0ELb1ELb1ELb0ELi6ELb0E18cublasGemvParamsEx", True),
        ("kernel", False),
        ("cupy_matmul", False),
        ("sgemm_16", False),
        ("_ZN6matmul11beat_cublasB2v1B94cw51cXTLSUwv1sDUaKthoaNgqamjgOR3W3CwAkMXLaJtQY", False),
    ],
)
def test_the_profiler_tells_library_kernels_by_name(symbol, is_library):
    pytest.importorskip("cupti")
    from grader.worker.devices.cupti import is_library_kernel

    assert is_library_kernel(symbol, {"kernel", "cupy_matmul", "beat_cublas"}) == is_library


def test_a_gpu_machine_without_cupy_is_noticed(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    missing = MissingCupy()
    with pytest.raises(ImportError) as unrelated:
        importlib.import_module("nothing")
    assert not missing.caused(unrelated.value) and not missing.was_missed
    with pytest.raises(ImportError):
        importlib.import_module("cupy")
    assert missing.was_missed

    (tmp_path / "cupy_backends.py").write_text("raise ImportError('no libcublas')")
    importlib.invalidate_caches()
    with pytest.raises(ImportError) as broken:
        importlib.import_module("cupy_backends")
    assert missing.caused(broken.value)

    # A build that lacks a part may fail in any way on import, but a call's error is the caller's.
    (tmp_path / "cupy.py").write_text("int.version\n")
    importlib.invalidate_caches()
    with pytest.raises(AttributeError) as partial:
        importlib.import_module("cupy")
    with pytest.raises(ZeroDivisionError) as misused:
        eval("lambda: 1 / 0", {"__name__": "cupyx"})()
    assert missing.caused(partial.value) and not missing.caused(misused.value)
