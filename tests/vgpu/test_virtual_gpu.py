"""The programs in tests/programs, on the virtual GPU and, where they are right, on a real one."""

import contextlib

import pytest

from grader.sandbox.selection import choose
from support import PROGRAMS, Worker, cases_in, require_gpu

RIGHT = [*cases_in("sound.py"), *cases_in("arithmetic.py"), *cases_in("ptx_sound.py")]
NOT_FOR_A_GPU = ("faulty.py", "ptx_faulty.py", "numba_memory.py", "numba_threads.py")
FAULTY = [case for file in NOT_FOR_A_GPU for case in cases_in(file)]


@pytest.fixture(scope="module")
def virtual():
    with contextlib.closing(Worker(choose("auto"), "virtual")) as worker:
        yield worker


@pytest.fixture(scope="module")
def hardware():
    require_gpu()
    with contextlib.closing(Worker(choose("auto"), "gpu")) as worker:
        yield worker


def findings_of(answer):
    return [*answer.reply.findings, *filter(None, [answer.reply.error])]


@pytest.mark.parametrize(("file", "function", "expected"), [*FAULTY, *RIGHT])
def test_findings_and_their_lines(virtual, file, function, expected):
    found = findings_of(virtual.call(file, function))
    assert {(finding.code, finding.line) for finding in found} == expected, found
    assert all(finding.file == file for finding in found)


@pytest.fixture(scope="module")
def in_warps():
    with contextlib.closing(Worker(choose("auto"), "virtual")) as worker:
        yield worker


@pytest.mark.slow
@pytest.mark.parametrize(("file", "function", "expected"), [*FAULTY, *RIGHT])
def test_vector_code_finds_the_same(in_warps, file, function, expected):
    """It runs threads in another order, so it may meet a race at the other of its two lines."""
    assert findings_of(in_warps.call("in_warps.py", "always")) == []
    found = findings_of(in_warps.call(file, function))
    swapped = {(f.code, f.related.line if f.code == "race" else f.line) for f in found}
    assert expected in ({(finding.code, finding.line) for finding in found}, swapped), found


@pytest.mark.gpu
@pytest.mark.parametrize(("file", "function", "expected"), RIGHT)
def test_right_programs_are_right_on_hardware(hardware, file, function, expected):
    assert findings_of(hardware.call(file, function)) == []


def test_a_stray_access_names_thread_array_and_index(virtual):
    (finding,) = findings_of(virtual.call("faulty.py", "case_no_guard"))
    assert finding.message == "Thread 100 of block 0 wrote x[100], but x has 100 elements."
    assert finding.hint == "You launched 128 threads for 100 elements. What should the last 28 do?"


def test_a_race_names_both_lines(virtual):
    (finding,) = findings_of(virtual.call("faulty.py", "case_no_barrier_inside_one_warp"))
    assert finding.related == ("faulty.py", finding.line + 1)
    assert f"read at line {finding.line + 1}" in finding.message


def test_kernels_can_print():
    with contextlib.closing(Worker(choose("auto"), "virtual")) as worker:
        worker.call("sound.py", "printing")
    assert worker.connection.output.head == "cell 0 0.000000\ncell 1 1.000000\n"


@pytest.mark.parametrize("device", ["virtual", pytest.param("hardware", marks=pytest.mark.gpu)])
def test_both_devices_give_one_trace(request, device):
    trace = request.getfixturevalue(device).call("sound.py", "every_operation").reply.trace
    lines = (PROGRAMS / "sound.py").read_text().splitlines()
    seen = [
        (type(op).__name__, lines[op.where.line - 1].strip()) for op in trace.operations if op.where
    ]
    assert [step for step in seen if step[0] != "Wait"] == [
        ("Allocate", "x = cuda.to_device(ramp(100))"),
        ("Copy", "x = cuda.to_device(ramp(100))"),
        ("Record", "start.record()"),
        ("Compile", "double[4, 32](x)"),
        ("Launch", "double[4, 32](x)"),
        ("Record", "end.record()"),
        ("Copy", "return x.copy_to_host()"),
    ]
    assert ("Wait", "end.synchronize()") in seen
    (launch,) = trace.launches
    assert (launch.name, launch.grid, launch.block) == ("double", (4, 1, 1), (32, 1, 1))
    assert launch.duration_ms > 0
    assert [(copy.direction, copy.nbytes) for copy in trace.transfers] == [
        ("h2d", 400),
        ("d2h", 400),
    ]
