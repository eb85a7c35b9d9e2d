"""The five assignments from end to end, without a GPU."""

import re
import textwrap

import pytest

from support import ASSIGNMENTS, ROOT, edited_reference, errors, graded, statuses, write_course

pytestmark = pytest.mark.slow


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
    (finding,) = result["findings"]
    assert (result["score"], result["unmeasured"]) == points
    assert finding["code"] == code and source in finding["source"]


SECOND_BARRIER = ("        cuda.syncthreads()  # everyone has finished with them\n", "")
LAUNCH = "add[blocks, THREADS](device_a, device_b, device_c)"
# name: assignment, edits to its reference, score, the finding's code, a part of its line
MISTAKES = {
    "no wait": (2, [("cuda.synchronize()", "pass")], 0, "missing-sync", "multiply["),
    "pinned, not mapped": (
        2,
        [("mapped_array_like", "pinned_array_like")],
        65,
        "not-zero-copy",
        "multiply[",
    ),
    "half precision": (
        2,
        [("mapped_a[:] = a", "mapped_a[:] = a.astype('f2')")],
        0,
        "wrong-result",
        "",
    ),
    "grid rounded down": (
        1,
        [("math.ceil(a.size / THREADS)", "max(a.size // THREADS, 1)")],
        68,
        "unwritten-output",
        "add[",
    ),
    "token kernel": (1, [("device_c.copy_to_host()", "a + b")], 0, "no-gpu-work", "add["),
    "kernel only moves the answer": (
        1,
        [("a[i] + b[i]", "a[i]"), ("to_device(a)", "to_device(a + b)")],
        0,
        "no-gpu-work",
        "add[",
    ),
    "one block": (
        1,
        [
            ("if i < c.size:", "for i in range(cuda.grid(1), c.size, cuda.gridsize(1)):"),
            ("add[blocks,", "add[1,"),
        ],
        70,
        "serial-kernel",
        "add[",
    ),
    "answer stored in the input": (
        1,
        [("device_c.copy_to_host()", "device_c.copy_to_host(a)")],
        75,
        "input-modified",
        "",
    ),
    "in-place stencil": (
        4,
        [("(old, new, rate)\n        old, new = new, old", "(old, old, rate)")],
        47,
        "race",
        "old[i",
    ),
    "fixed grid": (
        2,
        [("math.ceil(n / TILE)", "min(math.ceil(n / TILE), 64)")],
        76,
        "unwritten-output",
        "multiply[",
    ),
    "CPU answer that checks the GPU's": (
        1,
        [
            (
                "return device_c.copy_to_host()",
                "assert abs(device_c.copy_to_host() - (a + b)).max() < 1e-5\n    return a + b",
            )
        ],
        0,
        "no-gpu-work",
        "add[",
    ),
    "compiler inside the upload time": (
        3,
        [
            (
                "    uploaded.record()\n",
                "    multiply.specialize(device_a, device_b, device_c)\n    uploaded.record()\n",
            )
        ],
        77,
        "timed-compile",
        "specialize",
    ),
    "border never set": (
        4,
        [("    new.copy_to_device(old)\n", "")],
        0,
        "uninitialised-read",
        "around = ",
    ),
    "one step short": (4, [("range(steps)", "range(steps - 1)")], 0, "wrong-result", ""),
    "float32 positions": (
        5,
        [("to_device(position)", "to_device(position.astype('f4'))")],
        0,
        "wrong-result",
        "",
    ),
    "self term": (5, [("start + j != own", "True")], 0, "wrong-result", ""),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_loses_points_and_is_named(name, tmp_path):
    number, edits, score, code, source = MISTAKES[name]
    result = graded(f"assignment{number}", edited_reference(f"assignment{number}", tmp_path, edits))
    (finding,) = errors(result)
    assert (finding["code"], result["score"]) == (code, score), finding
    assert source in finding["source"]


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
