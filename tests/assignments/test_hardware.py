"""Marks on a real GPU. `make test-gpu` runs these."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from support import ASSIGNMENTS, ROOT, edited_reference, errors, graded, require_gpu, statuses

pytestmark = pytest.mark.gpu


def on_gpu(assignment, path, *options):
    require_gpu()
    result = graded(assignment, path, *options, device="gpu")
    print(result["sandbox"], result["device"]["name"], result["score"], result["speed"])
    return result


@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_the_reference_earns_everything(assignment):
    result = on_gpu(assignment, ROOT / "reference" / assignment / "numba")
    assert (result["score"], result["device"]["kind"], result["findings"]) == (100, "gpu", [])


def test_copying_every_step_misses_the_minimum():
    longer = "--time-scale=4"  # its timed call takes more than the usual limit
    result = on_gpu("assignment4", ROOT / "examples/assignment4/copies_every_step", longer)
    assert (result["score"], result["unmeasured"]) == (70, 0)
    assert statuses(result)["test_minimum_speedup"] == "failed"
    assert [finding["code"] for finding in errors(result)] == ["copy-in-loop", "too-slow"]


def test_an_uncoalesced_kernel_earns_part_of_the_speed_points(tmp_path):
    edits = [("j, i = cuda.grid(2)", "i, j = cuda.grid(2)")]
    result = on_gpu("assignment4", edited_reference("assignment4", tmp_path, edits))
    assert 90 < result["score"] < 100


def test_unsafe_top_level_code_never_reaches_the_card(tmp_path):
    # On the card this store would kill the context, and with it every later call.
    script = "@cuda.jit\ndef wild(x): x[2**40] = 1\nwild[1, 1](cuda.device_array(1))\n"
    edits = [("THREADS = 256\n", "THREADS = 256\n" + script)]
    result = on_gpu("assignment1", edited_reference("assignment1", tmp_path, edits))
    assert (result["score"], errors(result)) == (100, [])


def test_unsafe_code_never_reaches_the_card():
    result = on_gpu("assignment1", ROOT / "examples/assignment1/missing_guard")
    assert (result["score"], result["unmeasured"], result["device"]["kind"]) == (75, 0, "virtual")


def test_a_result_that_is_wrong_only_on_hardware_blocks_speed(tmp_path):
    edits = [("copy_to_host()", "copy_to_host() * ('virtual' in cuda.get_current_device().name)")]
    result = on_gpu("assignment1", edited_reference("assignment1", tmp_path, edits))
    assert (result["score"], statuses(result)["test_minimum_speedup"]) == (80, "blocked")
    assert errors(result)[0]["message"].startswith("On the real GPU")


def test_a_report_gets_speed_figures_and_a_broken_tuned_reference_costs_nothing(tmp_path):
    require_gpu()
    for part in ("assignments/assignment4", "reference/assignment4"):
        shutil.copytree(ROOT / part, tmp_path / part)
    (tmp_path / "reference/assignment4/tuned/heat.py").write_text("def solve_heat(*_): return 0")
    options = ["--course", tmp_path, "--out", tmp_path / "out"]
    result = graded("assignment4", ROOT / "reference/assignment4/cupy", *options, device="gpu")
    evidence = result["evidence"]
    assert result["score"] == 100 and "tuned_ms" not in evidence
    assert [gap.partition(":")[0] for gap in evidence["gaps"]] == ["The tuned reference"]
    assert 0 < evidence["roofline"]["kernel_ms"]["yours"] < result["speed"]["student_ms"]
    assert evidence["scaling"]["ms"]["yours"]["4096"] == result["speed"]["student_ms"]
    assert "Roofline" in (tmp_path / "out/report.html").read_text()


@contextmanager
def other_program(setup, loop):
    code = f"import cupy, time\n{setup}\nprint(flush=True)\nwhile True: {loop}"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            yield
        finally:
            process.kill()


def test_another_program_on_the_card_leaves_speed_unmeasured():
    require_gpu()
    with other_program("x = cupy.ones((2048, 2048), 'f4'); x @ x", "float((x @ x)[0, 0])"):
        result = on_gpu("assignment5", ROOT / "reference/assignment5/numba")
    speed = result["checks"][-1]
    assert (result["score"], result["unmeasured"], speed["reason"]) == (80, 20, "noise")
    assert "Another program" in speed["message"]


def test_a_case_too_large_for_the_card_is_made_smaller(tmp_path):
    # A terabyte at the full size, and nothing at half of it.
    start = "    n = len(position)\n"
    edits = [(start, f"{start}    cuda.device_array(2**37 if n > 20_000 else 1)\n")]
    result = on_gpu("assignment5", edited_reference("assignment5", tmp_path, edits))
    assert (result["score"], result["speed"]["size"]) == (100, 16384)
