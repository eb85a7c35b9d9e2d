"""A Result as the plain score that a platform needs, with no points left open."""

from typing import NamedTuple

from grader.model.result import Check, Result

_UNCHECKED = ("hidden", "deselected")
RULES = {
    "scale": "given in proportion to the points that were measured",
    "zero": "counted as zero, by the course's rule",
    "award": "given in full",
}


class NoScore(Exception):
    """Any score would be a guess. The message says why."""


class Settled(NamedTuple):
    check: Check
    score: float
    possible: float


class Settlement(NamedTuple):
    checks: list[Settled]
    score: float
    possible: float
    note: str  # what became of the open points


def settle(result: Result, rule: str) -> Settlement:
    """`rule` is for points that need a GPU. Those that nobody meant to check are left out."""
    for check in result.checks:
        is_for_staff = check.unmeasured and check.reason not in ("hardware", *_UNCHECKED)
        if is_for_staff or check.reason == "fault":
            who = "The grader or the machine failed" if check.reason == "fault" else "Ask the staff"
            raise NoScore(f"{who}: “{check.title}” could not be judged. {check.message}")
    unchecked = sum(check.unmeasured for check in result.checks if check.reason in _UNCHECKED)
    waiting = sum(check.unmeasured for check in result.checks if check.reason == "hardware")
    possible = round(result.possible - unchecked, 2)
    measured = round(possible - waiting, 2)
    if possible <= 0 or (rule == "scale" and measured <= 0):
        raise NoScore("No points were measured.")
    share = result.score / measured if rule == "scale" else int(rule == "award")

    def settled(check: Check) -> Settled:
        if check.reason in _UNCHECKED:
            return Settled(check, check.score, round(check.possible - check.unmeasured, 2))
        score = round(check.score + share * check.unmeasured, 2)
        return Settled(check, min(score, check.possible), check.possible)

    score = min(round(result.score + share * waiting, 2), possible)
    notes = [f"Score: {score:g} of {possible:g}."]
    if waiting:
        notes.append(f"Points that need a GPU ({waiting:g}) are {RULES[rule]}.")
    if unchecked:
        notes.append(f"Points that were not checked here ({unchecked:g}) are left out.")
    return Settlement(list(map(settled, result.checks)), score, possible, " ".join(notes))
