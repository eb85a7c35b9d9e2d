"""A big launch that is shared among cores gives what one core gives."""

import numpy as np
import pytest

from differential.cases import compile_c
from grader.vgpu.budget import Budget
from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.errors import Unsupported
from grader.vgpu.execution.launch import LaunchRequest
from grader.worker.lines.locator import StudentFiles
from support import PROGRAMS

BLOCKS, THREADS = 2048, 64
SOURCE = """
extern "C" __global__ void run(int *cells, int mistake) {
    __shared__ int tile[64];
    int t = threadIdx.x, i = blockIdx.x * 64 + t, total = 0;
    tile[t] = i;
    __syncthreads();
    for (int k = 0; k < 128; k++) total += tile[(k * t + blockIdx.x) % 64];
    cells[8 + i] = total;
    atomicAdd(cells + t % 8, 1);
    if (blockIdx.x == 2000 && t == 0 && mistake) cells[mistake] = -1;
}"""


@pytest.fixture(scope="module")
def ptx():
    return compile_c(SOURCE)


def run(ptx, mistake=0, blocks=BLOCKS, **budget):
    shares = []
    gpu = VirtualGpu(
        StudentFiles(PROGRAMS), budget=Budget(**budget), progress=lambda _, s: shares.append(s)
    )
    cells = np.zeros(8 + BLOCKS * THREADS, np.int32)
    address = gpu.memory.allocate_filled(b"", cells.nbytes).address
    arguments = [address.to_bytes(8, "little"), mistake.to_bytes(4, "little")]
    program = gpu.load([ptx], "").kernel("run", "run")
    gpu.launch(LaunchRequest(program, (blocks, 1, 1), (THREADS, 1, 1), arguments))
    gpu.transfers.copy(cells.view(np.uint8), gpu.memory.span(address, cells.nbytes), 0, waits=True)
    assert shares == sorted(shares) and len(shares) > 3 and shares[-1] == 1
    return gpu, cells


def test_the_same_answer_work_and_costs(ptx):
    (one, alone), (three, shared) = run(ptx), run(ptx, cores=3)
    assert len(three._executor.cores) == 3
    assert (alone == shared).all() and (shared[:8] == BLOCKS * THREADS // 8).all()
    assert one.trace_with_costs() == three.trace_with_costs()
    assert three.findings == []


@pytest.mark.parametrize(("cell", "code"), [(8 + 64 * 900, "race"), (10**6, "out-of-bounds")])
def test_a_mistake_in_a_late_block_is_found(ptx, cell, code):
    assert [finding.code for finding in run(ptx, cell, cores=3)[0].findings] == [code]


def test_a_hopeless_launch_is_refused_early(ptx):
    with pytest.raises(Unsupported, match=r"about \de\+14 steps .* limit .* is 4e\+10"):
        run(ptx, blocks=2**31 - 1)
