"""A Result as the plain score that a platform needs, with no points left unmeasured."""

from typing import NamedTuple

from grader.model.result import Check, Result

_UNCHECKED = ("hidden", "deselected", "manual")
RULES = {
    "scale": "given in proportion to the points that were measured",
    "zero": "counted as zero, by the course's rule",
    "award": "given in full",
}


class NoScore(Exception):
    """Any score would be a guess. The message says why."""


class CheckScore(NamedTuple):
    check: Check
    score: float
    possible: float


class FinalScore(NamedTuple):
    checks: list[CheckScore]
    score: float
    possible: float
    note: str  # what became of the unmeasured points


def final_score(result: Result, rule: str) -> FinalScore:
    """`rule` is for points that need a GPU. Hidden, deselected and manual ones are left out."""
    for check in result.checks:
        is_for_staff = check.unmeasured and check.reason not in ("hardware", *_UNCHECKED)
        if is_for_staff or check.reason == "fault":
            who = "The grader or the machine failed" if check.reason == "fault" else "Ask the staff"
            raise NoScore(f"{who}: “{check.title}” could not be judged. {check.message}")
    unchecked = sum(check.unmeasured for check in result.checks if check.reason in _UNCHECKED)
    needs_gpu = sum(check.unmeasured for check in result.checks if check.reason == "hardware")
    possible = round(result.possible - unchecked, 2)
    measured = round(possible - needs_gpu, 2)
    if possible <= 0 or (rule == "scale" and measured <= 0):
        raise NoScore("No points were measured.")
    share = result.score / measured if rule == "scale" else int(rule == "award")

    def scored(check: Check) -> CheckScore:
        if check.reason in _UNCHECKED:
            return CheckScore(check, check.score, round(check.possible - check.unmeasured, 2))
        score = round(check.score + share * check.unmeasured, 2)
        return CheckScore(check, min(score, check.possible), check.possible)

    score = min(round(result.score + share * needs_gpu, 2), possible)
    notes = [f"Score: {score:g} of {possible:g}."]
    if needs_gpu:
        notes.append(f"Points that need a GPU ({needs_gpu:g}) are {RULES[rule]}.")
    if others := round(unchecked - result.unmarked, 2):
        notes.append(f"Points that were not checked here ({others:g}) are left out.")
    if result.unmarked:
        notes.append(f"Points that staff give ({result.unmarked:g}) are not in this score.")
    return FinalScore(list(map(scored, result.checks)), score, possible, " ".join(notes))
