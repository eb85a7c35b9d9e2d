"""The built-in assignments that show a program, a harness, lone kernels and streams."""

import pytest

from support import ROOT, errors, graded, require_gpu

pytestmark = pytest.mark.slow

LANGUAGES = {"histogram": "cuda", "scan": "cuda", "pipeline": "cuda", "puzzles": "numba"}
LANGUAGES["tensor_cores"] = "cuda"


@pytest.mark.parametrize("name", LANGUAGES)
def test_the_reference_loses_nothing(name):
    result = graded(name, ROOT / "reference" / name / LANGUAGES[name])
    assert (result["score"], result["unmeasured"], errors(result)) == (80, 20, [])


def test_the_reference_prefetches_every_page():
    result = graded("unified", ROOT / "reference" / "unified" / "cuda")
    assert (result["score"], errors(result)) == (100, [])


@pytest.mark.gpu
@pytest.mark.parametrize("name", LANGUAGES)
def test_the_reference_earns_its_speed_marks(name):
    require_gpu()
    result = graded(name, ROOT / "reference" / name / LANGUAGES[name], device="gpu")
    assert (result["score"], errors(result)) == (100, [])


@pytest.mark.parametrize("name", ["scan", "puzzles"])
def test_the_template_compiles_and_earns_nothing(name):
    result = graded(name, ROOT / "student_template" / name / LANGUAGES[name])
    assert result["score"] == 0
    assert "compile-error" not in {finding["code"] for finding in result["findings"]}


@pytest.mark.parametrize(
    ("example", "points", "code"),
    [
        ("histogram/no_atomic", 45, "race"),
        ("scan/no_guard", 75, "out-of-bounds"),
        ("pipeline/waits_for_each_part", 65, "no-overlap"),
        ("puzzles/no_barrier", 72, "race"),
        ("tensor_cores/no_zeros", 16.67, "uninitialised-read"),
        ("tensor_cores/ordinary_cores", 55, "no-tensor-cores"),
        ("unified/table_read_after_prefetch", 70, "page-faults"),
    ],
)
def test_an_example_has_its_one_mistake(example, points, code):
    result = graded(example.split("/")[0], ROOT / "examples" / example)
    (finding,) = errors(result)
    assert (result["score"], finding["code"]) == (points, code)
    assert f"expect: {code}" in finding["source"] + (finding["related_source"] or "")
