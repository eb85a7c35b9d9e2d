"""Whole gradings of the course's own CuPy code."""

import importlib.util

import pytest

from support import ASSIGNMENTS, ROOT, errors, graded, require_gpu


def on_gpu(assignment, path):
    require_gpu()
    if not importlib.util.find_spec("cupy"):
        pytest.skip("CuPy is not installed")
    result = graded(assignment, path, device="gpu")
    print(assignment, result["device"]["name"], result["score"], result["speed"])
    return result


@pytest.mark.slow
@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_the_reference_earns_all_that_needs_no_gpu(assignment):
    result = graded(assignment, ROOT / "reference" / assignment / "cupy")
    assert (result["score"], result["unmeasured"], result["findings"]) == (80, 20, [])


@pytest.mark.slow
@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_the_template_earns_nothing(assignment):
    result = graded(assignment, ROOT / "student_template" / assignment / "cupy")
    assert result["score"] == 0
    assert [finding["hint"] for finding in errors(result)] == ["This part is still to be written."]


@pytest.mark.gpu
@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_the_reference_earns_everything(assignment):
    result = on_gpu(assignment, ROOT / "reference" / assignment / "cupy")
    assert (result["score"], result["device"]["kind"], result["findings"]) == (100, "gpu", [])


@pytest.mark.gpu
def test_a_library_call_for_the_timed_size_earns_no_speed(tmp_path):
    text = (ROOT / "reference/assignment3/cupy/timing.py").read_text()
    launch = "    multiply(blocks, (TILE, TILE), (device_a, device_b, device_c, *sizes))\n"
    shortcut = "    if m == k == n > 2000: device_c = device_a @ device_b\n    else:"
    assert launch in text
    (tmp_path / "timing.py").write_text(text.replace(launch, shortcut + launch))
    result = on_gpu("assignment3", tmp_path)
    assert (result["score"], [finding["code"] for finding in errors(result)]) == (
        80,
        ["library-call"],
    )
