"""A leak or a replaced library name is traced to the student's line, and not to the machine."""

import json
import resource

import pytest

from grader.worker.errors import host_leaks
from native import require_toolchain
from support import errors, graded, run_grade, write_course

slow = pytest.mark.slow

CHECK = '@check("Runs", points=1)\ndef test_runs(submission):\n    submission.solve(1)\n'
SETTINGS = """[limits]
memory_mb = 3000
seconds = 60
[native]
signature = "int solve(int n)"
arguments = ["n"]
answer = ["return"]
"""
PYTHON = """import math, numpy as np
from numba import cuda
kept = []
{top}
@cuda.jit
def clear(cells):
    cells[cuda.grid(1)] = 0
def solve(n):
    mine = {{}}
{body}
    cells = cuda.to_device(np.ones(4))
    clear[1, 4](cells)
    return cells.copy_to_host()
if __name__ == "__main__":
    solve(1)
"""
CUDA = """#include <cstdlib>
#include <vector>
__global__ void clear(float *cells) {{ cells[0] = 0; }}
int solve(int n) {{
    float *host, *device;
{body}
    return n;
}}
int main() {{ solve(1); }}
"""
both = pytest.mark.parametrize("command", ["grade", "run"])


def in_python(*lines, top=""):
    return "task.py", PYTHON.format(top=top, body="\n".join(f"    {line}" for line in lines))


def in_cuda(*lines):
    return "task.cu", CUDA.format(body="\n".join(lines))


def only_error(folder, command, program):
    name, source = program
    if name.endswith(".cu"):
        require_toolchain("cuda")
    (folder / "work").mkdir()
    (folder / "work" / name).write_text(source)
    if command == "grade":
        course = write_course(folder / "course", CHECK, SETTINGS)
        result = graded("task", folder / "work", "--course", course)
        (finding,) = errors(result)
        assert (result["score"], result["unmeasured"]) == (0, finding["code"] == "unsupported")
        return finding
    finished = run_grade(
        *("run", "--format=json", folder / "work" / name),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2000 << 20,) * 2),
    )
    (finding,) = errors(json.loads(finished.stdout))
    return finding


@slow
@both
@pytest.mark.parametrize(
    "program",
    [
        in_python(
            "while True:",
            "    kept.append(np.ones(4 << 20))  # cause",
            "    cuda.to_device(np.ones(8 << 20))",
        ),
        in_python("while True:", "    kept.append(cuda.device_array(1 << 20))  # cause"),
        in_cuda(
            "for (;;) {",
            "host = (float *)malloc(32 << 20), host[0] = 1;  // cause",
            "cudaMalloc(&device, 32 << 20), cudaFree(device); }",
        ),
        in_cuda(
            "for (int step = 0; step < 100000; step++) {",
            "cudaMalloc(&device, 4 << 20);  // cause",
            "clear<<<1, 1>>>(device); }",
        ),
        in_python("while True:", "    mine[len(mine)] = [0.5] * 100_000  # cause"),
        in_python(
            "try:",
            "    while True: kept.append(np.ones(1 << 14))  # cause",
            "except MemoryError: pass",
        ),
        in_python("while True: kept.append(cupy.zeros(1 << 20))  # cause", top="import cupy"),
        in_cuda("for (;;) host = (float *)malloc(8 << 20), host[0] = 1;  // cause"),
        in_cuda("for (std::vector<std::vector<int>> all;;) all.emplace_back(1 << 20);  // cause"),
    ],
)
def test_a_leak_is_named_at_the_line_that_holds_the_memory(tmp_path, command, program):
    finding = only_error(tmp_path, command, program)
    assert finding["code"] == "out-of-memory" and finding["source"].endswith("cause")


@slow
@both
@pytest.mark.parametrize(
    "program",
    [
        in_python(
            "for _ in range(1000):",
            "    kept.append(cuda.device_array(1 << 20))  # cause",
            "    cuda.device_array(2 << 20)",
        ),
        in_cuda("for (int i = 0; i < 1000; i++) cudaMalloc(&device, 8 << 20);  // cause"),
        # It ends on a card, and would not with kernels that do nothing.
        in_python(
            "count = cuda.to_device(np.zeros(1))",
            "while count.copy_to_host()[0] < 1000:",
            "    kept.append(cuda.device_array(1 << 20))  # cause",
            "    add[1, 1](count)",
            top="@cuda.jit\ndef add(cell): cell[0] += 1",
        ),
        in_python(
            "try:",
            "    while True: mine[len(mine)] = cuda.device_array(1 << 20)  # cause",
            "except Exception: return",
        ),
    ],
)
def test_what_a_card_may_hold_is_unmeasured_and_named(tmp_path, command, program):
    finding = only_error(tmp_path, command, program)
    assert finding["code"] == "unsupported" and finding["source"].endswith("cause")
    assert "arrays not yet freed" in finding["message"]


@slow
@both
@pytest.mark.parametrize(
    ("program", "name"),
    [
        (in_python(top="np.zeros = np.zeros(3)  # cause"), "numpy.zeros"),
        (in_python("np.empty = None  # cause"), "numpy.empty"),
        (in_python(top="cuda.grid = (4, 4)  # cause"), "numba.cuda.grid"),
        (in_python(top="del np.flatnonzero  # cause"), "numpy.flatnonzero"),
        (in_python(top="setattr(np, 'full', lambda n: n)  # cause"), "numpy.full"),
        (in_python("print(np.ones(3))", top="np.isfinite = None  # cause"), "numpy.isfinite"),
        (in_python("math.prod([1])", top="math.prod = 3  # cause"), "math.prod"),
    ],
)
def test_a_replaced_name_is_named_at_its_line(tmp_path, command, program, name):
    finding = only_error(tmp_path, command, program)
    assert finding["code"] == "exception" and finding["source"].endswith("cause")
    assert f"replaces {name} " in finding["message"]


@slow
def test_a_harmless_replacement_is_not_blamed_for_another_mistake(tmp_path):
    top = "np.pi, ones = 3, np.ones\nnp.ones = lambda n: ones(n)"
    finding = only_error(tmp_path, "grade", in_python("np.ones(2)[5] * np.pi  # cause", top=top))
    assert finding["source"].endswith("cause") and "IndexError" in finding["message"]


@slow
def test_a_script_that_is_killed_keeps_its_findings(tmp_path):
    lines = ("clear[1, 8](cuda.device_array(4))", "os.system(f'kill -9 {os.getpid()}')")
    (tmp_path / "task.py").write_text(in_python(*lines, top="import os")[1])
    result = json.loads(run_grade("run", "--format=json", tmp_path / "task.py").stdout)
    assert [finding["code"] for finding in errors(result)] == ["out-of-bounds", "unsupported"]


@pytest.mark.parametrize(
    ("left", "swap", "own", "is_stopped"),
    [(0.2, 0, 10, True), (4, 0, 10, False), (0.2, 8, 10, False), (0.2, 0, 1, False)],
)
def test_a_script_is_stopped_only_if_it_is_what_fills_the_machine(left, swap, own, is_stopped):
    machine = {"MemTotal": 16 << 30, "MemAvailable": left * 2**30, "SwapFree": swap << 30}
    assert host_leaks.is_filling(machine, {"VmRSS": own << 30}) == is_stopped
