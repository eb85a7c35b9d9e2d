"""Whole gradings of OpenCL code: the course's own, and model-written submissions in unlike styles.

A submission's first line names its assignment, and `right` or the code of its finding.
The line to blame ends in `blame`.
"""

import pytest

from support import ASSIGNMENTS, ROOT, errors, graded, require_gpu

pytestmark = pytest.mark.slow

SUBMISSIONS = sorted((ROOT / "tests" / "submissions" / "opencl").glob("*/*.py"))


@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_the_reference_earns_all_that_can_be_measured(assignment):
    result = graded(assignment, ROOT / "reference" / assignment / "opencl")
    assert (result["score"], result["unmeasured"], result["findings"]) == (80, 20, [])


@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_the_template_earns_nothing(assignment):
    result = graded(assignment, ROOT / "student_template" / assignment / "opencl")
    assert result["score"] == 0
    assert ["NotImplementedError" in finding["message"] for finding in result["findings"]] == [True]


@pytest.mark.parametrize("path", SUBMISSIONS, ids=lambda path: path.parent.name)
def test_a_submission_gets_its_verdict(path):
    lines = path.read_text().splitlines()
    assignment, verdict = lines[0].removeprefix("# ").split(": ")
    result = graded(assignment, path.parent)
    if verdict == "right":
        assert (result["score"], errors(result)) == (80, [])
    else:
        blamed = next((n for n, line in enumerate(lines, 1) if line.endswith("blame")), None)
        first = errors(result)[0]
        assert (first["code"], first["line"]) == (verdict, blamed), errors(result)
        assert result["score"] < 80


@pytest.mark.gpu
@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_the_reference_earns_everything_on_hardware(assignment):
    require_gpu()
    result = graded(assignment, ROOT / "reference" / assignment / "opencl", device="gpu")
    print(result["sandbox"], result["device"]["name"], result["score"], result["speed"])
    assert (result["score"], result["findings"]) == (100, [])
