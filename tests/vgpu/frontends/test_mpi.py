"""MPI calls of three ranks, through mpi4py and MPICH."""

import pytest

from grader.sandbox import selection
from native import require_mpi
from support import Worker, cases_in

IN_CI = ("collectives_give", "a_gpu", "any_source", "all_send", "kernel_", "host_", "parts_differ")
IN_CI += ("a_loop_that_polls",)
CASES = [
    pytest.param(
        *case.values, id=case.id, marks=[pytest.mark.sweep] * (not case.id.startswith(IN_CI))
    )
    for case in cases_in("ranks.py")
]


@pytest.fixture(scope="module")
def worker():
    require_mpi()
    worker = Worker(selection.choose("auto"), "virtual")
    yield worker
    worker.close()


@pytest.mark.slow
@pytest.mark.parametrize(("file", "function", "expected"), CASES)
def test_a_case_gets_its_findings(worker, file, function, expected):
    reply = worker.call(file, function, ranks=3).reply
    found = [each for each in (reply.error, *reply.findings) if each and each.severity == "error"]
    assert {(each.code, each.line) for each in found} == expected, found
