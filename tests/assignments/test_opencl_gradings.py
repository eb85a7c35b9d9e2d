"""Whole gradings of the course's own OpenCL code."""

import pytest

from support import ASSIGNMENTS, ROOT, graded, require_gpu

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_the_reference_earns_all_that_can_be_measured(assignment):
    result = graded(assignment, ROOT / "reference" / assignment / "opencl")
    assert (result["score"], result["unmeasured"], result["findings"]) == (80, 20, [])


@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_the_template_earns_nothing(assignment):
    result = graded(assignment, ROOT / "student_template" / assignment / "opencl")
    assert result["score"] == 0
    assert ["NotImplementedError" in finding["message"] for finding in result["findings"]] == [True]


@pytest.mark.gpu
@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_the_reference_earns_everything_on_hardware(assignment):
    require_gpu()
    result = graded(assignment, ROOT / "reference" / assignment / "opencl", device="gpu")
    print(result["sandbox"], result["device"]["name"], result["score"], result["speed"])
    assert (result["score"], result["findings"]) == (100, [])
