"""No language makes the speed points easier to get."""

import shutil

import msgspec
import pytest

from grader.checks.calling.context import GradingContext, Options
from grader.checks.timing.speed_marks import most_tenths
from grader.course import lookup
from native import require_toolchain
from support import ROOT, errors, graded, require_gpu
from untiled import LANGUAGES, LOOPS, untiled

# The assignment's own speed check, told that the time is the reference's.
AS_FAST = """import types, pytest, {module} as public
from grader.checks.timing.speed_marks import Scale
@pytest.mark.check("Is as fast", points=10)
def test_as_fast(submission, rng):
    timing = types.SimpleNamespace(measurement=(Scale(1000, 1, 2), 1, True))
    public.test_speed(timing, submission, rng)
"""


@pytest.mark.parametrize(("times", "tenths"), [(1.01, 9), (2, 8), (4, 6), (1000, 0)])
def test_each_doubling_of_a_cost_takes_two_tenths(times, tenths):
    assert most_tenths(times) == tenths


def test_the_reference_is_the_languages_own_unless_the_course_names_another_kind():
    assignment = lookup.find("assignment1")
    assert [assignment.good_in(name) for name in ("cuda", "opencl", "tuned", "")] == [
        *("cuda", "opencl"),
        *("numba", "numba"),
    ]
    assert lookup.find("reduction").good_in("cuda") == "numba"
    speed = msgspec.structs.replace(assignment.settings.speed, good="tuned")
    settings = msgspec.structs.replace(assignment.settings, speed=speed)
    assert type(assignment)(assignment.folder, settings).good_in("cuda") == "tuned"


@pytest.mark.slow
@pytest.mark.parametrize("language", [*LANGUAGES, "cupy", "pycuda"])
def test_a_submissions_language_is_seen_from_its_launches(language):
    require_toolchain(language)
    folder = ROOT / "reference/assignment1" / language
    context = GradingContext(lookup.find("assignment1"), folder, Options(device="virtual"))
    try:
        context.virtual.call((ones := context.rng("a").random(8, "f4"), ones))
        assert context.language == language
    finally:
        context.close()


@pytest.mark.slow
@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("assignment", LOOPS)
def test_counted_costs_bound_the_points_whatever_the_time(assignment, language, tmp_path):
    require_toolchain(language)
    copy = tmp_path / "course/assignments" / assignment
    shutil.copytree(ROOT / "assignments" / assignment, copy)
    (module,) = (path.stem for path in copy.glob("test_*.py"))
    (copy / "test_z.py").write_text(AS_FAST.format(module=module))
    options = "--course", tmp_path / "course", "-k", "test_as_fast"
    assert graded(assignment, ROOT / "reference" / assignment / language, *options)["score"] == 10
    result = graded(assignment, untiled(assignment, language, tmp_path), *options)
    (finding,) = errors(result)
    assert result["score"] == (7 if assignment == "assignment2" else 6)
    assert finding["code"].endswith("-traffic") and "Whatever the time" in finding["message"]


@pytest.mark.gpu
@pytest.mark.parametrize("assignment", LOOPS)
def test_untiled_solutions_get_alike_marks_below_the_full_one(assignment, tmp_path):
    require_gpu()
    folders = [untiled(assignment, language, tmp_path) for language in LANGUAGES]
    scores = [graded(assignment, folder, device="gpu")["score"] for folder in folders]
    assert 90 < min(scores) <= max(scores) < min(100, min(scores) + 2.5)
