"""A stray access in Numba's code for the CPU is found at its line."""

from contextlib import closing

import pytest

from support import ROOT, Worker, cases_in, errors, graded, require_sandbox, statuses
from thread_cases import require_compilers

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def worker():
    with closing(Worker(require_sandbox("none"), "virtual")) as started:
        yield started


@pytest.mark.parametrize(("file", "function", "expected"), list(cases_in("numba_cpu.py")))
def test_each_case_gives_the_findings_that_it_names(worker, file, function, expected):
    reply = worker.call(file, function).reply
    assert reply.error is None
    assert {(finding.code, finding.line) for finding in reply.findings} == expected


def test_the_finding_gives_the_index_as_it_was_written(worker):
    before, after = worker.call("numba_cpu.py", "case_far_before_and_far_after").reply.findings
    assert f"writes index -{1 << 40:,} on axis 0 of a, but that axis has 4 " in before.message
    assert f"reads index {1 << 40:,} " in after.message


def test_the_cpu_references_are_timed_without_checks():
    with closing(Worker(require_sandbox("none"), "cpu")) as worker:
        reply = worker.call("numba_cpu.py", "case_into_the_next_row").reply
    assert reply.error.message == "AssertionError" and not reply.findings


def test_an_overrun_costs_the_safety_points_and_no_others(tmp_path):
    require_compilers(tmp_path)
    source = (ROOT / "reference/openmp/numba/warmup.py").read_text()
    assert source.count("prange(a.size)") == 1
    (tmp_path / "warmup.py").write_text(source.replace("prange(a.size)", "prange(a.size + 1)"))
    result = graded("openmp", tmp_path)
    (finding,) = errors(result)
    assert (result["score"], finding["code"]) == (95, "out-of-bounds")
    assert finding["source"] == "c[i] = a[i] + b[i]"


@pytest.mark.parametrize("options", ["cache=True, ", '"f4[:, ::1](f4[:, ::1], f4[::1])", '])
def test_the_checks_do_not_hide_simd(tmp_path, options):
    require_compilers(tmp_path)
    source = (ROOT / "reference/forces/prange/forces.py").read_text()
    source = source.replace("@njit(", f"@njit({options}").replace(
        "j in range(mass.size)", "j in js"
    )
    source = source.replace("    out = np", "    js = range(position.size // 3)\n    out = np")
    (tmp_path / "forces.py").write_text(source)
    found = statuses(graded("forces", tmp_path, "-k", "test_simd or test_threads"))
    assert found["test_simd"] == found["test_threads"] == "passed"
