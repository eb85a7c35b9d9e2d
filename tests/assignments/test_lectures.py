"""The four assignments from the lectures, and what the API has for them."""

import re
import runpy
import tomllib
from functools import cache, lru_cache, partial
from types import SimpleNamespace

import numpy as np
import pytest

import grader
from grader.checks.calling.run import Run
from grader.checks.diagnosis.mismatch import Mismatch
from grader.checks.diagnosis.wrong_answers import WrongAnswer, diagnose
from grader.checks.outcomes import Failure
from grader.course import lookup
from grader.model.errors import UsageError
from grader.model.messages import Call
from grader.model.trace import Trace
from support import ROOT, Worker, errors, graded, require_gpu, require_sandbox

# Each assignment's file in programs/, and the makers of its inputs: for results, and for speed.
LECTURES = {
    "reduction": ("reductions.py", "terms", "many_terms"),
    "transpose": ("transposes.py", "matrices", "matrices"),
    "convolution": ("convolutions.py", "signals", "signals"),
    "invert": ("inversions.py", "images", "images"),
}

METHOD = tomllib.loads((ROOT / "tests/assignments/lecture_marks.toml").read_text())
ODD_SIZES = {"reduction": [5001], "transpose": [37, 70], "convolution": [1025], "invert": [37, 9]}


@cache
def checks_of(name):
    return runpy.run_path(ROOT / "assignments" / name / f"test_{name}.py")


def function_of(name):
    return lookup.find(name).settings.function


def arguments_for(name, rng, *sizes):
    made = checks_of(name)[LECTURES[name][1]](rng, *sizes)
    return made if isinstance(made, tuple) else (made,)


def run_of(arguments, value, trace=None, disturbed=None):
    return Run("solve", arguments, value, trace or Trace(), [], [], None, 0, 0, disturbed)


def failure_of(check, *arguments, **options):
    with pytest.raises(Failure) as failure:
        check(*arguments, **options)
    return failure.value


@pytest.fixture(scope="module")
def connect():
    """One worker serves every solution, which is far cheaper than a grading each."""
    worker = Worker(require_sandbox("none"), "virtual")

    @lru_cache(maxsize=1)
    def loaded(name):
        worker.call(LECTURES[name][0], "solve", "__name__")  # only to import it
        return worker

    yield loaded
    worker.close()


def submission_of(worker, solution):
    runs = {}

    def ask(arguments, how=None):
        request = Call(seconds=worker.limits.seconds, disturb=how)
        return worker.connection.ask(request, (solution, *arguments))

    def call(*arguments):
        if (shape := arguments[0].shape) not in runs:
            answer = ask(arguments)
            assert answer.reply.error is None
            assert [item for item in answer.reply.findings if item.severity == "error"] == []
            trace = answer.reply.trace
            runs[shape] = run_of(
                arguments, answer.value, trace, lambda how: ask(arguments, how).value
            )
        return runs[shape]

    return call


def method_points(name, call, rng):
    checks, passed = checks_of(name), {}
    fixtures = {"submission": SimpleNamespace(**{function_of(name): call}), "rng": rng}
    counted = checks["counted"].__wrapped__(**fixtures) if "counted" in checks else None
    for test in (item for key, item in checks.items() if key.startswith("test_")):
        mark = next(mark.kwargs for mark in test.pytestmark if mark.name == "check")
        if mark.get("group") == "method" and mark.get("needs") in (None, *passed):
            try:
                test(counted) if "counted" in test.__code__.co_varnames else test(**fixtures)
                passed[test] = mark["points"]
            except Failure as failure:
                print(failure)
    return sum(passed.values())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "solution"), [(name, solution) for name in METHOD for solution in METHOD[name]]
)
def test_other_solutions_are_marked_fairly(connect, name, solution):
    call, rng = submission_of(connect(name), solution), np.random.default_rng(7)
    verify = partial(checks_of(name)["verify"], call(*arguments_for(name, rng, *ODD_SIZES[name])))
    if isinstance(METHOD[name][solution], str):
        assert failure_of(verify).finding.code == METHOD[name][solution]
    else:
        verify()
        assert method_points(name, call, rng) == METHOD[name][solution]


@pytest.mark.slow
def test_unset_memory_is_traced_to_an_answer_that_is_one_number(connect):
    arguments = ("sum_never_started", np.ones(9, np.float32))
    answer = connect("reduction").connection.ask(Call(seconds=60), arguments)
    assert [finding.code for finding in answer.reply.findings] == ["uninitialised-read"]


@pytest.mark.slow
@pytest.mark.parametrize("name", LECTURES)
def test_the_reference_earns_all_that_needs_no_gpu(name):
    result = graded(name, ROOT / "reference" / name / "numba")
    assert (result["score"], result["unmeasured"], result["findings"]) == (80, 20, [])
    totals = dict.fromkeys(("results", "safety", "method", "speed"), 0)
    for check in result["checks"]:
        totals[check["group"]] += check["possible"]
    assert totals == {"results": 45, "safety": 15, "method": 20, "speed": 20}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("example", "score"), [("reduction/interleaved", 68), ("invert/grid_rounded_down", 60)]
)
def test_an_example_is_blamed_at_its_marked_line(example, score):
    result = graded(example.split("/")[0], ROOT / "examples" / example)
    (finding,) = errors(result)
    assert result["score"] == score and finding["source"].endswith(f"# expect: {finding['code']}")


@pytest.mark.gpu
@pytest.mark.parametrize("name", LECTURES)
def test_the_reference_earns_everything_and_runs_long_enough_to_time(name):
    require_gpu()
    result = graded(name, ROOT / "reference" / name / "numba", device="gpu")
    assert (result["score"], result["findings"]) == (100, [])
    assert result["speed"]["reference_ms"] >= 0.1


@pytest.mark.gpu
@pytest.mark.parametrize(
    "example",
    ["reduction/interleaved", "transpose/naive", "convolution/no_tile", "invert/x_as_the_row"],
)
def test_a_first_attempt_reaches_the_minimum(example):
    require_gpu()
    result = graded(example.split("/")[0], ROOT / "examples" / example, device="gpu")
    (minimum,) = (check for check in result["checks"] if check["id"] == "test_minimum_speedup")
    assert minimum["status"] == "passed"


@pytest.mark.slow
@pytest.mark.parametrize("name", LECTURES)
def test_the_speed_case_takes_the_cpus_answer_and_no_lesser_one(name):
    checks = checks_of(name)
    solve = runpy.run_path(ROOT / "reference" / name / "cpu" / f"{name}.py")[function_of(name)]
    for size in (8, 301):
        arguments = checks[LECTURES[name][2]](np.random.default_rng(size), size)
        right = solve(*arguments)
        # Its values pass, and then it is seen to have launched nothing.
        assert failure_of(checks["verify_timed"], run_of(arguments, right)).finding.code == (
            "no-gpu-work"
        )
        lesser = [right * 0, arguments[0]]
        if arguments[0].dtype == np.float32:
            halves = (array.astype(np.float16).astype(np.float32) for array in arguments)
            lesser.append(solve(*halves))
        for value in lesser:
            failure = failure_of(checks["verify_timed"], run_of(arguments, value))
            assert failure.finding.code in ("wrong-result", "unwritten-output")


@pytest.mark.parametrize("n", [1, 7, 256, 5001, 1_100_003])
def test_a_sum_may_go_in_any_order_but_not_lose_a_term_or_precision(n):
    checks = checks_of("reduction")
    for seed in range(3 if n > 10**6 else 50):
        values = checks["terms"](np.random.default_rng(seed), n)
        for right in (values.sum(), values.cumsum()[-1]):
            checks["verify_value"](run_of((values,), float(right)))
        for wrong in (values[1:], values.astype(np.float16)):
            run = run_of((values,), wrong.sum(dtype=np.float64))
            assert isinstance(failure_of(checks["verify_value"], run), Mismatch)


@pytest.mark.parametrize("name", LECTURES)
def test_the_handout_states_every_limit(name):
    folder = ROOT / "assignments" / name
    limits = re.findall(r"at_most=([\d.]+)", (folder / f"test_{name}.py").read_text())
    stated = re.findall(r"\d+(?:\.\d+)?", (folder / "README.md").read_text().split("## Method")[1])
    assert limits and set(limits) <= set(stated)


@pytest.mark.parametrize("value", [2.5, np.float32(2.5), np.array(2.5), np.float32([2.5])])
def test_a_number_may_come_in_any_form(value):
    grader.assert_close(value, 2.5, dtype=np.float32, scale=1, units=1)
    failure = failure_of(grader.assert_close, value, 3.0, dtype=np.float32, scale=1, units=1)
    assert failure.finding.message.startswith("The answer is wrong. It is 2.5 and should be 3:")


@pytest.mark.parametrize("value", [None, True, "1", (1,), np.ones(2)])
def test_what_is_no_number_is_named(value):
    assert "It should be one number." in failure_of(grader.assert_equal, value, 1).finding.message


def test_equality_is_exact():
    grader.assert_equal(np.float32([1, np.nan, np.inf]), np.float32([1, np.nan, np.inf]))
    for actual, expected, words in (
        (np.int64([2**60]), np.int64([2**60 + 1]), f"is {2**60} and should be {2**60 + 1}."),
        (np.float32([1 + 2**-23]), np.float32([1]), "is 1.00000012 and should be 1."),
        (np.int64([1]), np.uint8([1]), "should be a NumPy array, uint8[1]"),
        (257, np.uint8(1), "It is 257 and should be 1."),
    ):
        assert words in failure_of(grader.assert_equal, actual, expected).finding.message


@pytest.mark.parametrize(
    ("name", "sizes", "mistake", "words"),
    [
        ("invert", [9], lambda image: -image, "subtracts from 256"),
        ("transpose", [5, 9], lambda a: a.reshape(9, 5), "in their old order"),
        ("transpose", [9], lambda a: a.T.astype("e").astype("f"), "lowered precision"),
        ("reduction", [5001], lambda x: float(x[:4864].sum()), "lacks the last block"),
        ("convolution", [9], lambda x, w: np.convolve(x, w, "same"), "reverse order"),
    ],
)
def test_a_known_mistake_is_named(name, sizes, mistake, words):
    arguments = arguments_for(name, np.random.default_rng(0), *sizes)
    run = run_of(arguments, mistake(*arguments))
    _, finding = diagnose([WrongAnswer(failure_of(checks_of(name)["verify"], run), run, [])])
    assert words in finding.message


def test_misuse_of_the_api_is_the_authors_error():
    run = run_of((), None)
    for options in ({}, {"arithmetic": len, "accesses": len}):
        with pytest.raises(UsageError, match="either arithmetic= or accesses="):
            grader.assert_own_kernel(run, **options)
    for measure, per in (("bank_ways", "warp"), ("writes", "block")):
        with pytest.raises(UsageError, match=f"cannot be per '{per}'"):
            grader.assert_cost(run, measure, at_most=1, per=per)


def test_no_kernel_is_no_way_to_keep_costs_low():
    failure = failure_of(grader.assert_cost, run_of((), None), "bank_ways", at_most=1)
    assert failure.finding.code == "no-gpu-work"
