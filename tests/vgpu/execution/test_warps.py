"""A warp whose lanes run together gives the answers, counts and findings of single threads."""

import numpy as np
import pytest

from differential.cases import compile_c
from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.execution import executor
from grader.vgpu.execution.launch import LaunchRequest
from grader.worker.lines.locator import StudentFiles
from support import PROGRAMS

BLOCKS, THREADS = 8, 80
SOURCE = """
extern "C" __global__ void run(int *cells, int mistake) {
    __shared__ int tile[96];
    int t = threadIdx.x, i = blockIdx.x * 80 + t, total = 0;
    int wrong = blockIdx.x == 7 ? mistake : 0;  // its warps are not sampled
    for (int turn = 0; turn < 3; turn++) {
        if (wrong != 1 || t != 40) tile[t + (wrong == 1) * 16] = cells[i] + turn;
        if (wrong != 2) __syncthreads();
        for (int k = 0; k < 16; k++) total += tile[t / 16 * 16 + k];
        for (int k = t % 5; k; k--) total ^= tile[(k * t) % 80] / (k + 1);
        if (wrong != 3) __syncthreads();
    }
    if (t < 64) total += __shfl_xor_sync(~0u, total, 3);
    if (wrong == 4 && t >= 32 && t < 64) {
        int seen = tile[10];
        if (t == 32) tile[10] = seen + 1;
        total += seen;
    }
    if (total & 1) atomicAdd(cells + 640, 1);
    cells[i + (wrong == 5) * 2] = total;
}"""


@pytest.fixture(scope="module")
def run():
    gpu = VirtualGpu(StudentFiles(PROGRAMS))
    program = gpu.load([compile_c(SOURCE)], "").kernel("run", "run")

    def run(mistake):
        gpu.begin()
        cells = np.arange(BLOCKS * THREADS + 1, dtype=np.int32)
        memory = gpu.memory.allocate_filled(cells.tobytes(), cells.nbytes)
        arguments = [memory.address.to_bytes(8, "little"), mistake.to_bytes(4, "little")]
        gpu.launch(LaunchRequest(program, (BLOCKS, 1, 1), (THREADS, 1, 1), arguments))
        codes = {finding.code for finding in gpu.findings}
        return codes, bool(gpu._executor.cores[0]["warp_kernel"]), memory, gpu.trace_with_costs()

    return run


def both(run, monkeypatch, mistake):
    alone = run(mistake)
    monkeypatch.setattr(executor, "STEPS_FOR_WARPS", 0)
    together = run(mistake)
    assert (alone[1], together[1]) == (False, True)
    return alone, together


def test_the_same_answer_work_and_costs(run, monkeypatch):
    (_, _, cells, trace), (codes, _, same_cells, same_trace) = both(run, monkeypatch, 0)
    assert not codes
    assert (cells.data == same_cells.data).all()
    assert trace.launches[0].work == same_trace.launches[0].work
    assert (trace.costs, trace.accesses) == (same_trace.costs, same_trace.accesses)


@pytest.mark.parametrize(
    ("mistake", "code"),
    [(1, "uninitialised-read"), (2, "race"), (3, "race"), (4, "race"), (5, "out-of-bounds")],
)
def test_the_same_mistakes(run, monkeypatch, mistake, code):
    alone, together = both(run, monkeypatch, mistake)
    assert code in alone[0] and code in together[0]
