"""Whole gradings of CuPy code. Each submission's first line gives its score and its findings."""

import importlib.util
import shutil

import pytest

from support import ASSIGNMENTS, ROOT, errors, graded, require_gpu

SUBMISSIONS = sorted((ROOT / "tests" / "cupy_submissions").glob("*/*.py"))


def laid_out(path, folder):
    (reference,) = (ROOT / "reference" / path.parent.name / "cupy").glob("*.py")
    shutil.copy(path, folder / reference.name)
    return folder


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


@pytest.mark.slow
@pytest.mark.parametrize("path", SUBMISSIONS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_submission_gets_its_mark(path, tmp_path):
    score, *codes = path.read_text().splitlines()[0].removeprefix("# expect:").split()
    result = graded(path.parent.name, laid_out(path, tmp_path))
    found = {finding["code"] for finding in errors(result)}
    assert (result["score"], found) == (float(score), set(codes)), result["findings"]
    assert codes or result["unmeasured"] == 20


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
