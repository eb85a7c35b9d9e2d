"""`grade run` on a program that makes a mistake and then does not end well."""

import json
import os
import select
import signal
import subprocess

import pytest

from native import require_toolchain
from support import GRADE, run_grade

pytestmark = pytest.mark.slow

# Each overruns its array on line 4, says which process it is, and does what is put in for ENDING.
PROGRAMS = {
    "a.py": """import ctypes, os, numpy as np
from numba import cuda
@cuda.jit
def fill(x): x[cuda.grid(1)] = 1
fill[1, 5](np.zeros(4))
print("process", os.getpid(), flush=True)
ENDING
""",
    "a.cu": """#include <csignal>
#include <cstdio>
__global__ void fill(int *x) {
    x[threadIdx.x] = 1;
}
int main() {
    int *x;
    cudaMalloc(&x, 16);
    fill<<<1, 5>>>(x);
    dprintf(1, "process %d\\n", getpid());
    ENDING
}
""",
}
SPIN = {"a.py": "while True: pass", "a.cu": "for (volatile int spin = 1; spin;) {}"}
KILL = {"a.py": "os.kill(os.getpid(), 9)", "a.cu": "raise(SIGKILL);"}


@pytest.fixture(params=PROGRAMS)
def write(request, tmp_path):
    name = request.param
    if name.endswith(".cu"):
        require_toolchain("cuda")

    def with_ending(endings):
        (tmp_path / name).write_text(PROGRAMS[name].replace("ENDING", endings[name]))
        return tmp_path / name

    return with_ending


@pytest.fixture
def spinning(write):
    """The command, once the mistake has been shown, and a handle on the program's process."""
    command = [*GRADE, "run", write(SPIN), "--format=json", "--sandbox=none"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        try:
            told, started = sorted(process.stderr.readline() for _ in range(2))
            assert "out-of-bounds" in told and ":4:" in told
            handle = os.pidfd_open(int(started.split()[1]))
            yield process, handle
            os.close(handle)
        finally:
            process.kill()


def found_in(text):
    return [(finding["code"], finding["line"]) for finding in json.loads(text)["findings"]]


def test_a_finding_is_shown_at_once_and_kept_through_ctrl_c(spinning):
    process, _ = spinning
    os.killpg(process.pid, signal.SIGINT)
    text, _ = process.communicate(timeout=60)
    assert process.returncode == 130 and found_in(text)[0] == ("out-of-bounds", 4)


def test_the_program_ends_when_grade_is_killed(spinning):
    process, handle = spinning
    process.kill()
    assert select.select([handle], [], [], 60)[0]


def test_a_finding_is_kept_through_a_crash(write):
    finished = run_grade("run", write(KILL), "--format=json")
    assert finished.returncode == 1 and found_in(finished.stdout)[0] == ("out-of-bounds", 4)
