"""The five assignments from end to end, without a GPU."""

import re
import runpy
import textwrap

import numpy as np
import pytest

from grader.course import lookup
from grader.model.wire import arrays_in
from support import ASSIGNMENTS, ROOT, edited_reference, errors, graded, statuses, write_course

pytestmark = pytest.mark.slow

PROBLEMS = ("vectors", "matrices", "matrices", "hot_plate", "bodies")


@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_the_reference_earns_all_that_needs_no_gpu(assignment):
    result = graded(assignment, ROOT / "reference" / assignment / "numba")
    assert (result["score"], result["unmeasured"], result["possible"]) == (80, 20, 100)
    assert result["findings"] == []
    totals = dict.fromkeys(("results", "safety", "method", "speed"), 0)
    for check in result["checks"]:
        totals[check["group"]] += check["possible"]
    assert totals == {"results": 45, "safety": 15, "method": 20, "speed": 20}


@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_the_tuned_reference_is_right_and_safe(assignment):
    result = graded(assignment, ROOT / "reference" / assignment / "tuned")
    assert (result["score"], result["findings"]) == (80, [])


@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_the_template_earns_nothing(assignment):
    result = graded(assignment, ROOT / "student_template" / assignment / "numba")
    assert (result["score"], result["unmeasured"]) == (0, 0)
    assert [finding["code"] for finding in result["findings"]] == ["exception"]


@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_the_cpu_reference_is_right_and_earns_nothing(assignment):
    result = graded(assignment, ROOT / "reference" / assignment / "cpu")
    assert (result["score"], result["unmeasured"]) == (0, 0)
    assert [finding["code"] for finding in result["findings"]] == ["no-gpu-work"]


@pytest.mark.parametrize(
    ("example", "points", "code", "source"),
    [
        ("assignment3/copies_in_kernel_time", (71, 20), "wrong-interval", "(a, b, device_c)"),
        ("assignment4/copies_every_step", (70, 20), "copy-in-loop", "cuda.to_device(field)"),
    ],
)
def test_examples(example, points, code, source):
    result = graded(example.split("/")[0], ROOT / "examples" / example)
    (finding,) = errors(result)
    assert (result["score"], result["unmeasured"]) == points
    assert finding["code"] == code and source in finding["source"]


SECOND_BARRIER = ("        cuda.syncthreads()  # everyone has finished with them\n", "")


def test_a_missing_barrier_blocks_speed_and_leaves_method_to_be_judged(tmp_path):
    result = graded("assignment3", edited_reference("assignment3", tmp_path, [SECOND_BARRIER]))
    (race,) = result["findings"]
    assert (race["code"], result["score"]) == ("race", 63)
    assert "total +=" in race["source"] and "tile_a[y, x] =" in race["related_source"]
    lost = {name: status for name, status in statuses(result).items() if status != "passed"}
    assert lost == {
        "test_shapes": "failed",
        "test_synchronised": "failed",
        "test_minimum_speedup": "blocked",
        "test_speed": "blocked",
    }


def test_the_programs_in_the_handouts_run_clean(tmp_path):
    handouts = [(ROOT / "assignments" / name / "README.md").read_text() for name in ASSIGNMENTS[:3]]
    programs = [re.findall(r"```python\n(.*?)```", text, re.DOTALL)[1] for text in handouts]
    (tmp_path / "task.py").write_text("def solve():\n" + textwrap.indent("".join(programs), "    "))
    checks = '@check("Runs", points=1)\ndef test_it(submission): submission.solve()'
    result = graded("task", tmp_path, "--course", write_course(tmp_path / "course", checks))
    assert (result["score"], result["findings"]) == (1, [])
    assert result["output"].splitlines()[:2] == ["998001.0", "-800.0"]


@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_the_cpus_other_rungs_give_the_baselines_answer(assignment):
    (checks,) = (ROOT / "assignments" / assignment).glob("test_*.py")
    problem = runpy.run_path(checks)[PROBLEMS[int(assignment[-1]) - 1]]
    arguments = problem(np.random.default_rng(0), 9)
    answers = []
    for rung in ("cpu", "numpy", "parallel"):
        (path,) = (ROOT / "reference" / assignment / rung).glob("*.py")
        function = runpy.run_path(path)[lookup.find(assignment).settings.function]
        answers.append(arrays_in(function(*arguments))[0])
    for answer in answers[1:]:
        assert answer.dtype == answers[0].dtype
        np.testing.assert_allclose(answer, answers[0], rtol=1e-3, atol=1e-5 * abs(answer).max())
