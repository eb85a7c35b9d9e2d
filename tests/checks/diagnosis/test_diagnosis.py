"""What a student is told about wrong answers."""

import shlex

import numpy as np
import pytest

import grader
from grader.checks.calling.run import Run
from grader.checks.diagnosis.difference import extent
from grader.checks.diagnosis.mismatch import Mismatch
from grader.checks.diagnosis.wrong_answers import WrongAnswer, diagnose
from grader.model.trace import Launch, Trace
from support import edited_reference, errors, graded, run_grade, write_course

RIGHT = np.random.default_rng(1).uniform(1, 2, (6, 6)).astype(np.float32)


def run_of(value, threads=(16, 16, 1)):
    launch = Launch(name="kernel", grid=(1, 1, 1), block=threads)
    return Run("solve", (np.ones(value.size),), value, Trace([launch]), [], [], None, 0, 0, None)


def answer(actual, expected=RIGHT, known=(), earlier=(), **launch):
    with pytest.raises(Mismatch) as failure:
        grader.assert_close(actual, expected, dtype=np.float32, scale=2, units=4, known=known)
    return WrongAnswer(failure.value, run_of(actual, **launch), earlier)


def finding_for(*answers):
    return diagnose(list(answers))[1]


@pytest.mark.parametrize(
    ("shape", "where", "words"),
    [
        ((1000,), np.s_[976:], "24 of 1,000 cells (cells 976 to 999)"),
        ((1000,), np.s_[1::2], "500 of 1,000 cells (cells 1, 3, 5 and so on)"),
        ((9,), np.s_[4], "1 of 9 cells"),
        ((5, 5), np.s_[:], "all 25 cells"),
        ((5, 5), np.s_[1:-1, 1:-1], "9 of 25 cells (all but the border)"),
        ((5, 5), np.s_[3:], "10 of 25 cells (rows 3 to 4)"),
        ((5, 5), np.s_[1:-1, 3], "3 of 25 cells (column 3)"),
        ((5, 5), np.s_[:2, :2], "4 of 25 cells (within rows 0 to 1 and columns 0 to 1)"),
    ],
)
def test_where_the_wrong_cells_lie(shape, where, words):
    cells = np.zeros(shape, bool)
    cells[where] = True
    assert extent(cells) == words


@pytest.mark.parametrize(
    ("actual", "words"),
    [
        (-RIGHT, "wrong sign"),
        (2 * RIGHT, "doubled"),
        (RIGHT * np.float32(7), "times a constant"),
        (RIGHT.T, "transposed"),
        (np.roll(RIGHT, 1, 1), "moved by one cell"),
        (RIGHT.astype(np.float16).astype(np.float32), "lowered precision"),
        (RIGHT[::-1], "previous call's answer."),
    ],
)
def test_a_pattern_is_named(actual, words):
    finding = finding_for(answer(actual, earlier=[run_of(RIGHT[::-1])]))
    assert finding.code == "wrong-result" and words in finding.message


def test_an_answer_like_no_other_gets_no_pattern():
    assert finding_for(answer(RIGHT**2)).message.startswith("For solve(")


def test_a_pattern_that_only_the_smallest_case_fits_is_not_named():
    tiny = answer(np.float32([0]), np.float32([1.5]))
    finding = finding_for(answer(RIGHT**2), tiny, answer(RIGHT**3))
    assert finding.code == "wrong-result" and finding.message.startswith("For solve(float64[1])")


def test_an_assignments_own_mistake_comes_before_a_general_one():
    known = [grader.KnownMistake(-RIGHT, "It pulls.", "Should it push?")]
    assert finding_for(answer(-RIGHT, known=known)).hint == "Should it push?"


@pytest.mark.parametrize(
    ("threads", "written", "words"),
    [
        ((8, 2, 1), np.s_[:, :2], "other axis"),
        ((32, 1, 1), np.s_[:1], "one axis"),
        ((2, 2, 1), np.s_[:2, :2], "no multiple of the block"),
        ((8, 8, 1), np.s_[:0], "the kernel's order"),
    ],
)
def test_unwritten_cells_are_set_beside_the_launch(threads, written, words):
    expected = RIGHT[:2] if "other" in words else RIGHT
    actual = np.zeros_like(expected)
    actual[written] = expected[written]
    finding = finding_for(answer(actual, expected, threads=threads))
    assert finding.code == "unwritten-output" and words in finding.hint


@pytest.mark.slow
def test_one_cause_accounts_for_all_that_is_lost_and_its_command_repeats_it(tmp_path):
    folder = tmp_path / "my work"
    folder.mkdir()
    edited_reference("assignment4", folder, [("range(steps)", "range(steps - steps // 3)")])
    result = graded("assignment4", folder)
    (finding,) = errors(result)
    assert finding["lost"] == 100 - result["score"]
    lost = [check for check in result["checks"] if check["status"] != "passed"]
    assert set(finding["checks"]) == {check["id"] for check in lost}
    assert (
        f"Blocked by the wrong-result finding at heat.py:{finding['line']}" in lost[-1]["message"]
    )
    again = run_grade(*shlex.split(finding["repeat"])[1:], "--format=json")
    assert finding["message"].partition("For ")[2] in again.stdout


BROKEN_MISTAKES = """
import numpy as np, grader

@check("Is right once", points=2)
@pytest.mark.parametrize("x", [1, 2])
def test_it(submission, x):
    value, known = submission.solve().value, (1 / 0 for _ in "once")
    grader.assert_close(value, np.full(1, x), dtype=float, scale=1, units=1, known=known)
"""


@pytest.mark.slow
def test_a_diagnosis_that_fails_leaves_the_mark_and_a_plain_finding(tmp_path):
    (tmp_path / "task.py").write_text("import numpy\ndef solve(): return numpy.ones(1)")
    course = write_course(tmp_path / "course", BROKEN_MISTAKES)
    result = graded("task", tmp_path / "task.py", "--course", course)
    assert (result["score"], errors(result)[0]["code"]) == (1, "wrong-result")
    assert "could not diagnose it: ZeroDivisionError" in result["checks"][0]["message"]
