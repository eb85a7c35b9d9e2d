"""`grade run`, as its user meets it."""

import json
import os
import pty
import re
import subprocess

import msgspec
import pytest

from grader.intake import notebook
from grader.model.errors import UsageError
from grader.model.finding import Finding
from grader.model.script import ScriptResult
from native import require_toolchain
from support import GRADE, ROOT, require_sandbox, run_grade

KERNEL = """import numpy as np
from numba import cuda
@cuda.jit
def add_one(x):
    x[cuda.grid(1)] += 1
"""
FRESH = "d = cuda.device_array(4)\n"
PARTLY_WRITTEN = FRESH + "d[0] = 1\nadd_one[1, 1](d)\n"
MAPPED = "x = cuda.mapped_array(4)\nx[:] = 0\n"
COUNTS = "x = cuda.mapped_array(4, 'i4')\nx[:] = 0\nadd_one[1, 4](x)\n"
CHILD = """import multiprocessing
def work(n): add_one[1, n](np.ones(2))
with multiprocessing.get_context("spawn").Pool(1) as pool: pool.map(work, [3])
"""


def as_notebook(*sources):
    cells = [
        {
            "cell_type": "markdown" if text.startswith("# ") else "code",
            "source": text.splitlines(True),
        }
        | {"metadata": {}}
        for text in sources
    ]
    return json.dumps({"nbformat": 4, "nbformat_minor": 2, "metadata": {}, "cells": cells})


def run_json(*arguments, **options):
    finished = run_grade("run", *arguments, "--format", "json", **options)
    result = json.loads(finished.stdout)
    found = [(f["code"], f["severity"], f["line"]) for f in result["findings"]]
    return finished, result, found


def test_the_example_shows_its_mistakes_and_costs():
    finished = run_grade("run", "--card=rtx3060", ROOT / "examples/scripts/transpose.py", 64)
    words = " ".join(finished.stdout.split())
    assert finished.returncode == 1 and "race" in finished.stderr
    assert words.startswith(
        "Right: False Launches Line Times Blocks Threads transpose transpose.py:23"
    )
    assert "to the host transpose.py:24 1 16.4 kB" in words
    assert re.search(r"transpose transpose.py:17 \d+% 4.0 32.0", words)
    assert re.search(r"Forecast for the .*3060: [\d.]+ to [\d.]+ µs, \d+% of it in copies", words)
    assert "own event timers read from this forecast, plus the host's usual time" in words
    assert "Forecasts for this card have not been checked" in words
    for heading in ("✗ race transpose.py:16", "! bank-conflict transpose.py:17", "! float64-arith"):
        assert heading in words
    assert words.endswith("transpose.py: 1 error in 1 launch on the virtual GPU.")


def test_a_script_runs_as_python_would_run_it(tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "code" / "kernels.py").write_text(KERNEL)
    (tmp_path / "code" / "main.py").write_text(
        "import sys, numpy as np\nfrom kernels import add_one\n"
        "if __name__ == '__main__':\n"
        "    x = np.loadtxt('in.txt')\n"
        "    for _ in range(3): add_one[1, 2](x)\n"
        "    out = open('out.txt', 'w'); out.write(str(x))\n"
        "    print(input(), sys.argv[1:]); sys.exit(0)\n"
    )
    (tmp_path / "in.txt").write_text("1 2")
    options = {
        "cwd": tmp_path,
        "input": "typed\n",
        "env": os.environ | {"NUMBA_ENABLE_CUDASIM": "1"},
    }
    finished, result, found = run_json("code/main.py", "-n", 5, "--fast", **options)
    assert (finished.returncode, found) == (0, [])
    assert finished.stderr.endswith("typed ['-n', '5', '--fast']\n")
    assert (tmp_path / "out.txt").read_text() == "[4. 5.]"
    (launch,) = result["launches"]
    assert (launch["kernel"], launch["where"], launch["count"]) == ("add_one", ["main.py", 5], 3)
    assert [(row["direction"], row["nbytes"]) for row in result["copies"]] == [
        ("h2d", 48),
        ("d2h", 48),
    ]
    assert [cost["where"] for cost in result["costs"]] == [["kernels.py", 5]]


def test_a_notebook_names_cell_and_line(tmp_path):
    cells = ["# Title", "!touch made\n%matplotlib inline\n" + KERNEL]
    cells += ["x = np.ones(3)\n%time add_one[1, 4](x)\nx.sum().item()"]
    (tmp_path / "lab.ipynb").write_text(as_notebook(*cells))
    finished, result, found = run_json("lab.ipynb", cwd=tmp_path)
    assert found == [("out-of-bounds", "error", 7), ("skipped-command", "advice", 1)]
    first = result["findings"][0]
    assert (first["file"], first["cell"], first["source"]) == (
        "lab.ipynb",
        2,
        "x[cuda.grid(1)] += 1",
    )
    assert finished.stderr.endswith("6.0\n") and not (tmp_path / "made").exists()


@pytest.mark.slow
def test_a_copy_in_a_stream_that_its_line_does_not_name_is_explained(tmp_path):
    body = "d = cuda.to_device(np.ones(4), stream=cuda.stream())\n"
    body += "print(d.copy_to_host(cuda.pinned_array(4)))"
    (tmp_path / "lab.py").write_text(KERNEL + body)
    (finding,) = run_json("lab.py", cwd=tmp_path)[1]["findings"]
    assert finding["code"] == "missing-sync" and "its array was made in" in finding["hint"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "status", "expected"),
    [
        (FRESH + "add_one[1, 4](d)\nd.copy_to_host()", 1, ("uninitialised-read", "error", 5)),
        (
            MAPPED + "add_one[1, 4](x)\nprint(x)\ncuda.synchronize()",
            1,
            ("missing-sync", "error", 9),
        ),
        (PARTLY_WRITTEN + "print(d.copy_to_host())", 1, ("uninitialised-read", "error", 9)),
        (PARTLY_WRITTEN + "d.copy_to_host()[0]", 0, ("unwritten-output", "advice", 9)),
        (
            PARTLY_WRITTEN + "h = d.copy_to_host()\nassert h[3] == 1",
            1,
            [("uninitialised-read", "error", 10), ("exception", "error", 10)],
        ),
        (
            PARTLY_WRITTEN + "add_one[1, 4](d)\nh = d.copy_to_host()",
            0,
            ("uninitialised-read", "advice", 5),
        ),
        (MAPPED + "add_one[1, 4](x)\nprint(np.nan)\ncuda.synchronize()", 0, []),
        (COUNTS + "print(x.sum())\ncuda.synchronize()", 1, ("missing-sync", "error", 9)),
        (COUNTS, 1, ("missing-sync", "error", 8)),
        (COUNTS.replace("mapped", "managed"), 0, []),
        (CHILD, 1, ("out-of-bounds", "error", 5)),
        (
            PARTLY_WRITTEN + "d[0] = np.nan; add_one[1, 1](d); print(d.copy_to_host()[0])",
            0,
            ("unwritten-output", "advice", 9),
        ),
        ("1 / 0", 1, ("exception", "error", 6)),
        ("raise SystemExit(4)", 1, ("exception", "error", 6)),
        ("def f(:", 1, ("compile-error", "error", 6)),
        ("import ctypes\nctypes.string_at(0)", 1, ("crash", "error", 7)),
        ("import torch", 3, ("unsupported", "error", 6)),
    ],
)
def test_how_a_script_can_end(tmp_path, body, status, expected):
    (tmp_path / "script.py").write_text(KERNEL + body)
    finished, _, found = run_json(tmp_path / "script.py")
    assert finished.returncode == status
    assert found == ([expected] if isinstance(expected, tuple) else expected)


@pytest.mark.slow
def test_in_a_sandbox_a_copy_is_run_and_its_text_stays_text(tmp_path):
    require_sandbox("bubblewrap")
    (tmp_path / "script.py").write_text("open('made', 'w'); print('\\x1b]0;title\\x07')")
    finished, result, found = run_json("script.py", "--sandbox=bubblewrap", cwd=tmp_path)
    assert (result["sandbox"], found, finished.stderr) == ("bubblewrap", [], "\\x1b]0;title\\x07\n")
    assert not (tmp_path / "made").exists()


@pytest.mark.slow
def test_a_terminal_shows_progress_and_clears_it(tmp_path):
    body = "import time\nfor n in (2, 0): add_one[2, 1](np.ones(2)); time.sleep(n)\nprint('done')"
    (tmp_path / "script.py").write_text(KERNEL + body)
    screen, device = pty.openpty()
    command, variables = [*GRADE, "run", tmp_path / "script.py"], os.environ | {"TERM": "xterm"}
    subprocess.run(command, stdout=device, stderr=device, env=variables, check=True)
    shown = os.read(screen, 1 << 16).decode()
    assert "grade: 2 launches done\r\x1b[Kdone" in shown


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ipynb", b"{not json", "is not a notebook"),
        ("a.ipynb", b'{"nbformat": 4, "cells": [3]}', "is not a notebook"),
        ("a.f90", b"", "is not a script"),
        ("a.py", None, "does not exist"),
    ],
)
def test_what_cannot_be_run_is_refused(tmp_path, name, content, message):
    from grader.intake import script

    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UsageError, match=message):
        script.read(tmp_path / name)


@pytest.mark.parametrize(
    ("cell", "python", "skipped"),
    [
        ("%timeit -n 3 -r1 f(x)", "f(x)", []),
        ("y = %time f(x)", "y = f(x)", []),
        ("\n%%time\nf(x)", "\n\nf(x)", []),
        ("%%timeit -n 1 x = 2\nf(x)", "x = 2\nf(x)", []),
        ("if x:\n    !ls it's \\\n  -l\nf(x)", "if x:\n    pass\n\nf(x)", [2]),
        ("names = !ls\nf?", "names = []\npass", [1]),
        ("s = '''\n%d\n!x'''\ny = (x\n% 2)", "s = '''\n%d\n!x'''\ny = (x\n% 2)", []),
        ("pip install x\nf(x)", "pass\nf(x)", [1]),
        ("  if x:\n      y", "if x:\n    y", []),
        ("#@title Go\n%%time\nf(x)", "#@title Go\n\nf(x)", []),
        ("%%bash\nrm -r x", "", [1]),
        ("t = %timeit -o f(x)\nf(t.best)", "", [1]),
        ("def f(:", "def f(:", []),
    ],
)
def test_a_cell_as_python(cell, python, skipped):
    read = notebook.read("a.ipynb", as_notebook(cell).encode())
    assert (read.cells[0].source, [finding.line for finding in read.skipped]) == (python, skipped)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_cell_can_write_a_file(tmp_path, encoding):
    text = as_notebook(f"%%writefile {tmp_path}/k.py\r\nx = 'é'\r\n").encode(encoding)
    exec(notebook.read("a.ipynb", text).cells[0].source, {})
    assert (tmp_path / "k.py").read_text().strip() == "x = 'é'"


@pytest.mark.parametrize(
    ("cell", "message", "code"),
    [
        ("%run other.py", "NameError: f", "unsupported"),
        ("%%capture out\nf()", "NameError: out", "unsupported"),
        ("!wget x", "FileNotFoundError: x", "unsupported"),
        ("!nvidia-smi", "NameError: f", "exception"),
        ("%cd work\n%env A=1", "NameError: f", "exception"),
        ("%run other.py", "ZeroDivisionError: x", "exception"),
    ],
)
def test_what_a_skipped_line_may_have_caused_is_not_the_students(cell, message, code):
    skipped = notebook.read("a.ipynb", as_notebook(cell).encode()).skipped
    error = Finding(code="exception", message=message, raised=message.partition(":")[0])
    assert notebook.excused(error, skipped).code == code


def test_a_stored_result_still_opens_whole():
    stored = (ROOT / "tests" / "samples" / "run-format-1.json").read_bytes()
    result = msgspec.json.decode(stored, type=ScriptResult)
    assert json.loads(result.to_json()) == json.loads(stored)


@pytest.mark.slow
def test_a_big_run_is_neither_wrong_nor_clean(tmp_path):
    (tmp_path / "big.py").write_text(
        "import numpy as np\nfrom numba import cuda\n@cuda.jit\ndef count(x):\n"
        "    if cuda.grid(1) < x.size: x[cuda.grid(1)] += 1\n"
        "x = cuda.to_device(np.zeros(2**20))\ncount[2**28, 256](x)\n"
        "assert x.copy_to_host().min() == 1\n"
    )
    finished, result, found = run_json(tmp_path / "big.py", "--kernel-seconds=5")
    assert (finished.returncode, result["outcome"]) == (3, "unsupported")
    assert [(code, line) for code, _, line in found] == [("unsupported", 7), ("unsupported", 8)]
    assert "values are not computed" in result["findings"][0]["message"]


@pytest.mark.slow
def test_endless_host_code_does_not_hold_up_a_big_run(tmp_path):
    require_toolchain("cuda")
    (tmp_path / "big.cu").write_text(
        "#include <unistd.h>\n__global__ void set(int *x) { x[blockIdx.x + 1 >> 30] = 7; }\n"
        "int main() { int *x; cudaMalloc(&x, 4); set<<<1 << 30, 1>>>(x); for (;;) sleep(1); }\n"
    )
    _, result, found = run_json(tmp_path / "big.cu", "--kernel-seconds=1")
    assert ("out-of-bounds", 2) in [(code, line) for code, _, line in found]
    assert any("went on for long" in finding["message"] for finding in result["findings"])


@pytest.mark.slow
def test_a_big_run_that_is_stopped_is_not_blamed_for_a_wait_that_it_never_reached(tmp_path):
    require_toolchain("cuda")
    (tmp_path / "big.cu").write_text(
        "__global__ void set(int *x) { if (!blockIdx.x && !threadIdx.x) *x = 7; }\n"
        "int main() { int *x, *y; cudaMalloc(&x, 4); cudaMallocHost(&y, 8); cudaMemset(x, 0, 4);\n"
        "cudaMemcpyAsync(y, x, 4, cudaMemcpyDeviceToHost); set<<<1 << 30, 256>>>(x);\n"
        "cudaMemcpyAsync(y + 1, x, 4, cudaMemcpyDeviceToHost); cudaDeviceSynchronize(); }\n"
    )
    _, result, found = run_json(tmp_path / "big.cu", "--kernel-seconds=1")
    assert (result["outcome"], {code for code, _, _ in found}) == ("unsupported", {"unsupported"})


@pytest.mark.slow
def test_launches_from_a_kernel_still_run_after_a_big_one(tmp_path):
    require_toolchain("cuda")
    (tmp_path / "big.cu").write_text(
        "#include <cassert>\n#include <cooperative_groups.h>\n"
        "__global__ void set(int *x) { if (!blockIdx.x && !threadIdx.x) *x = 7; }\n"
        "__global__ void start(int *x) { set<<<1, 1>>>(x); }\n"
        "__global__ void meet() { cooperative_groups::this_grid().sync(); }\n"
        "int main() { int *x, y; cudaMalloc(&x, 4); set<<<1 << 30, 256>>>(x);\n"
        "cudaMemset(x, 0, 4); start<<<1, 1>>>(x); cudaMemcpy(&y, x, 4, cudaMemcpyDeviceToHost);\n"
        "assert(y == 7); meet<<<2, 1>>>(); }\n"
    )
    _, result, found = run_json(tmp_path / "big.cu", "--kernel-seconds=1")
    assert [(code, line) for code, _, line in found] == [("unsupported", 6), ("crash", 5)]
    assert "cudaLaunchCooperativeKernel" in result["findings"][1]["hint"]
