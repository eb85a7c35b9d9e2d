"""The `grade` command and plain pytest, as their users meet them."""

import json
import os
import subprocess
import sys

import pytest

from grader.checks.calling.hardware import gpu_problem
from support import ROOT, graded, run_grade, statuses, write_course

EXAMPLE = ROOT / "examples/assignment1/missing_guard"
ONE_CHECK = """
@check("Runs", points=2)
@pytest.mark.parametrize("n", range(7))
def test_it(submission, n): submission.solve()
"""


def run_pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=ROOT)


def test_plain_pytest_gives_the_same_result(tmp_path):
    options = ["--grade-seed=7", "--grade-device=virtual", f"--grade-result={tmp_path / 'r.json'}"]
    finished = run_pytest("assignments/assignment1", "--submission", EXAMPLE, *options)
    assert finished.returncode == 1
    assert "1 failed, 12 passed, 2 skipped" in finished.stdout
    assert json.loads((tmp_path / "r.json").read_text()) == graded("assignment1", EXAMPLE)


def test_plain_pytest_asks_for_a_submission():
    finished = run_pytest("assignments/assignment1")
    assert finished.returncode == pytest.ExitCode.USAGE_ERROR and "--submission" in finished.stderr


def test_a_selection_runs_what_it_needs_and_leaves_the_rest_unmeasured():
    result = graded("assignment1", EXAMPLE, "-k", "bounds")
    assert (result["score"], result["unmeasured"], result["possible"]) == (45, 50, 100)
    assert statuses(result)["test_bounds"] == "failed"


def test_init_then_grade_in_that_folder(tmp_path):
    assert run_grade("init", "assignment3", cwd=tmp_path).returncode == 0
    assert {path.name for path in tmp_path.iterdir()} == {"README.md", "timing.py"}
    for name in ("conftest.py", "pytest.py", "numpy.py"):
        (tmp_path / name).write_text("raise SystemExit('ran outside the sandbox')")
    environment = os.environ | {"PYTEST_ADDOPTS": "--no-such-option", "LC_ALL": "C"}
    finished = run_grade("assignment3", "--device=virtual", cwd=tmp_path, env=environment)
    assert finished.returncode == 1 and "write timed_matmul" in finished.stdout


def test_init_never_overwrites(tmp_path):
    (tmp_path / "heat.py").write_text("mine")
    finished = run_grade("init", "assignment4", tmp_path)
    assert "kept" in finished.stdout and (tmp_path / "heat.py").read_text() == "mine"


def test_doctor_runs_a_kernel():
    finished = run_grade("doctor")
    assert finished.returncode == 0 and "✓ virtual GPU" in finished.stdout


def test_help_loads_nothing_heavy():
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    finished = run_grade("--help", env=environment)
    assert "grade doctor" in finished.stdout
    assert not {"numpy", "pytest", "numba", "docker"} & set(finished.stderr.split())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["assignment9"], "Choose from: assignment1"),
        (["assignment1", "no/such/folder"], "no file or folder"),
        (["assignment1", ROOT / "LICENSE"], "not a program"),
        (["assignment1", EXAMPLE, "--sandbox=jail"], "no sandbox 'jail'"),
        (["assignment1", EXAMPLE, "--device=tpu"], "no device 'tpu'"),
        (["assignment1", EXAMPLE, "--seed=-1"], "seed"),
        (["assignment1", EXAMPLE, "-k", "nothing"], "test_bounds"),
        (["assignment1", EXAMPLE, "-k", "a and"], "a and"),
        (["assignment1", EXAMPLE, "--out", ROOT / "LICENSE"], "Cannot make the folder"),
        (["assignment1", "--course", EXAMPLE], "is not a course"),
        (["init", "assignment1", "--language=cobol"], "It has: cuda, cupy, numba"),
    ],
)
def test_wrong_usage(arguments, words):
    finished = run_grade(*arguments)
    assert finished.returncode == 2 and words in finished.stderr
    assert "Traceback" not in finished.stderr


@pytest.mark.skipif(gpu_problem() is None, reason="this machine has a GPU")
def test_insisting_on_a_gpu_that_is_not_there():
    finished = run_grade("assignment1", EXAMPLE, "--device=gpu")
    assert finished.returncode == 2 and "NVIDIA driver" in finished.stderr


@pytest.mark.parametrize(
    ("checks", "settings", "words"),
    [
        (ONE_CHECK, "[limits]\nsecnds = 3\n", "secnds"),
        (ONE_CHECK.replace("points=2", "points=0"), "", "0 points"),
        (ONE_CHECK.replace("points=2", "points=2, grup='x'"), "", "grup"),
        (ONE_CHECK + "def test_unmarked(): ...", "", "test_unmarked"),
        ("import no_such_module", "", "do not load"),
    ],
)
def test_a_faulty_assignment_is_refused_before_grading(tmp_path, checks, settings, words):
    finished = run_grade("task", EXAMPLE, "--course", write_course(tmp_path, checks, settings))
    assert finished.returncode == 2 and words in finished.stderr


def test_two_points_over_seven_cases_are_two(tmp_path):
    course = write_course(tmp_path / "course", ONE_CHECK)
    (tmp_path / "other_name.py").write_text("def solve(): ...")
    assert graded("task", tmp_path / "other_name.py", "--course", course)["score"] == 2


def test_the_assignment_in_the_manual_works(tmp_path):
    manual = (ROOT / "docs/reference/checks.md").read_text()
    folder = tmp_path / "course/assignments/doubling"
    folder.mkdir(parents=True)
    for name, language in (("assignment.toml", "toml"), ("test_doubling.py", "python")):
        (folder / name).write_text(manual.split(f"```{language}\n")[1].split("```")[0])
    (tmp_path / "double.py").write_text(
        "from numba import vectorize\n"
        "@vectorize(['f8(f8)'], target='cuda')\n"
        "def double(x): return 2 * x\n"
    )
    assert graded("doubling", tmp_path, "--course", tmp_path / "course")["score"] == 100
