"""Counted costs by line."""

import re

import pytest

from differential.cases import compile_c
from grader.model.finding import Location
from grader.vgpu.gpu import VirtualGpu
from grader.vgpu.launch import LaunchRequest
from grader.worker.locator import StudentFiles
from support import PROGRAMS

SOURCE = PROGRAMS / "costs.cu"


def expectations():
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1):
        if start := re.match(r"KERNEL\((\w+)", line):
            kernel = start[1]
        if costs := {name: float(value) for name, value in re.findall(r" (\w+)=([\d.]+)", line)}:
            yield pytest.param(kernel, number, costs, id=f"{kernel}:{number}")


@pytest.fixture(scope="module")
def costs_of():
    gpu = VirtualGpu(StudentFiles(PROGRAMS))
    module = gpu.load([compile_c(f'#line 1 "{SOURCE}"\n{SOURCE.read_text()}')], "")

    def run(kernel, memory="device", launches=1):
        gpu.begin()
        array = gpu.allocate(4 * 32768, memory)
        gpu.fill(array.address, 0, array.data.size, 0)
        arguments = [array.address.to_bytes(8, "little")]
        request = LaunchRequest(module.kernel(kernel, kernel), (4, 1, 1), (128, 1, 1), arguments)
        for _ in range(launches):
            gpu.launch(request)
        gpu.free(array)
        assert gpu.findings == []
        return {cost.where: cost for cost in gpu.trace_with_costs().costs}

    return run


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
