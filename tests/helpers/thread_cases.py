"""The programs in samples/threads, and a runner that calls them."""

import platform
import re
import shutil
import subprocess
from contextlib import closing, contextmanager
from unittest.mock import patch

import numpy as np
import pytest

import grader
from grader.checks.calling.context import GradingContext, Options
from grader.checks.outcomes import Failure
from grader.course.assignment import Assignment
from grader.worker.devices.processor import simd_options
from support import ROOT, TIME_SCALE, write_course

CASES = ROOT / "tests/samples/threads/cases.cpp"
NAMES = re.findall(r"^CASE\((\w+)\)", CASES.read_text(), re.MULTILINE)
SETTINGS = """threads = 4
[native]
signature = "double solve(const double *x, int n, int number)"
arguments = ["x[n]", "number"]
answer = ["return"]
"""


def require_compilers(folder):
    if platform.machine() != "x86_64" or not simd_options() or not shutil.which("g++"):
        pytest.skip("needs g++, and an x86-64 processor with AVX2")
    program = folder / "probe"
    script = f"echo 'int main(){{}}' | gcc -xc -fsanitize=thread - -o {program}"
    script += f" && (setarch -R {program} || {program})"
    if subprocess.run(script, shell=True, capture_output=True).returncode:
        pytest.skip("ThreadSanitizer does not run here")


@contextmanager
def runner_of(source, folder):
    assignment = Assignment.load(write_course(folder, "", SETTINGS) / "assignments/task")
    options = Options("virtual", seed=1, time_scale=TIME_SCALE)
    with closing(GradingContext(assignment, source, options)) as context:
        yield context.virtual


def counted(runner, number=0):
    """The watched run, without the far dearer look for races."""
    with patch.object(runner._sanitiser, "look", return_value=(None, "")):
        return watched(runner, number)


def watched(runner, number=0):
    """The watched run, or else the race."""
    x = np.random.default_rng(number).uniform(1, 2, 20_011)
    try:
        return grader.watch_threads(runner.call((x, number)))
    except Failure as failure:
        return failure.finding
