"""Counted costs by line."""

import re

import pytest

from differential.cases import compile_c
from grader.checks.assertions.costs import advice
from grader.model.finding import Location
from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.execution.launch import LaunchRequest
from grader.worker.lines.locator import StudentFiles
from support import PROGRAMS, graded, write_course

SOURCE = PROGRAMS / "costs.cu"


def expectations():
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1):
        if start := re.match(r"KERNEL\((\w+)", line):
            kernel = start[1]
        if costs := {name: float(value) for name, value in re.findall(r" (\w+)=([\d.]+)", line)}:
            yield pytest.param(kernel, number, costs, id=f"{kernel}:{number}")


@pytest.fixture(scope="module")
def trace_of():
    gpu = VirtualGpu(StudentFiles(PROGRAMS))
    module = gpu.load([compile_c(f'#line 1 "{SOURCE}"\n{SOURCE.read_text()}')], "")

    def run(kernel, memory="device", launches=1):
        gpu.begin()
        array = gpu.allocate(4 * 32768, memory)
        gpu.transfers.fill(gpu.memory.span(array.address, array.data.size), 0, 0)
        arguments = [array.address.to_bytes(8, "little")]
        request = LaunchRequest(module.kernel(kernel, kernel), (4, 1, 1), (128, 1, 1), arguments)
        for _ in range(launches):
            gpu.launch(request)
        gpu.free(array)
        assert gpu.findings == []
        return gpu.trace_with_costs()

    return run


@pytest.fixture
def costs_of(trace_of):
    return lambda *how, **options: {cost.where: cost for cost in trace_of(*how, **options).costs}


@pytest.mark.parametrize(("kernel", "line", "expected"), list(expectations()))
def test_what_a_line_costs(costs_of, kernel, line, expected):
    cost = costs_of(kernel)[Location(SOURCE.name, line)]
    assert {name: getattr(cost, name) for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("kernel", "memory", "nbytes"),
    [("side_by_side", "mapped", 2048), ("every_other", "mapped", 4096), ("shifted", "device", 0)],
)
def test_mapped_memory_crosses_the_bus_in_whole_sectors(costs_of, kernel, memory, nbytes):
    (cost,) = costs_of(kernel, memory, launches=3).values()
    assert cost.bus_bytes == 3 * nbytes


@pytest.mark.parametrize(
    ("kernel", "codes"),
    [
        ("side_by_side", []),
        ("every_other", []),
        ("all_but_oneself", []),
        ("tile_padded_column", []),
        ("down_a_column", ["uncoalesced"]),
        ("tile_column", ["bank-conflict"]),
        ("doubles", ["float64-arithmetic"]),
    ],
)
def test_advice(trace_of, kernel, codes):
    assert [finding.code for finding in advice(trace_of(kernel))] == codes


@pytest.mark.slow
def test_a_check_can_assert_on_a_cost(tmp_path):
    checks = (
        "import grader, numpy as np\n"
        "@check('Coalesces', points=2)\n@pytest.mark.parametrize('stride', [1, 16])\n"
        "def test_cost(submission, stride):\n"
        "    run = submission.solve(np.zeros(1024, 'f'), stride)\n"
        "    grader.assert_cost(run, 'sector_waste', at_most=2)\n"
    )
    (tmp_path / "task.py").write_text(
        "from numba import cuda\n@cuda.jit\ndef kernel(x, stride):\n"
        "    x[cuda.grid(1) * stride] = 1\ndef solve(x, stride):\n    kernel[1, 64](x, stride)\n"
    )
    result = graded("task", tmp_path, "--course", write_course(tmp_path / "course", checks))
    (finding,) = result["findings"]
    assert (result["score"], finding["code"], finding["line"]) == (1, "uncoalesced", 4)
    assert "32 sectors" in finding["message"] and "the limit is 2" in finding["message"]
