"""Whether a grading can be believed, or should be done again. Pure functions."""

import msgspec

from grader.batch.job import Outcome
from grader.model.codes import Code
from grader.model.result import Result

MAX_ATTEMPTS = 3
# A process that was killed, starved or slowed from outside looks like one of these.
_MAY_BE_THE_MACHINE = {Code.CRASH, Code.TIMEOUT, Code.OUT_OF_MEMORY}
_TRANSIENT = {"fault", "noise"}


def result_of(outcome: Outcome) -> Result:
    return msgspec.json.decode(outcome.result, type=Result)


def retry_reason(result: Result) -> str:
    """Why some points are unmeasured, if another try may measure them."""
    checks = (check for check in result.checks if check.reason in _TRANSIENT)
    return next((check.message.partition("\n")[0] or "A fault." for check in checks), "")


def lacks_a_card(result: Result) -> bool:
    return any(check.reason == "hardware" for check in result.checks)


def is_confirmed(result: Result, earlier: list[Result]) -> bool:
    """A loss that the machine could have caused counts once it has happened twice."""
    return not _unreliable_errors(result) or any(
        _unreliable_errors(other) == _unreliable_errors(result) and _marks(other) == _marks(result)
        for other in earlier
    )


def disagree(result: Result, earlier: Result | None) -> bool:
    """A card adds the speed points, and must change no others."""
    if earlier is None or retry_reason(earlier) or retry_reason(result):
        return False
    return _marks(earlier) != _marks(result)


def probe_problem(outcome: Outcome) -> str:
    """The reference must earn every point, but for speed against itself, which is noisy."""
    if not outcome.result:
        return outcome.usage_error or outcome.fault or outcome.refusal
    checks = (
        check
        for check in result_of(outcome).checks
        if check.status != "passed" and not check.is_for_later
        if not (check.group == "speed" and check.status == "failed" and result_of(outcome).speed)
    )
    return next((f"{check.title}: {check.message}" for check in checks), "")


def _unreliable_errors(result: Result) -> set[str]:
    return {f.code for f in result.findings if f.severity == "error"} & _MAY_BE_THE_MACHINE


def _marks(result: Result) -> list[float]:
    return [check.score for check in result.checks if check.group != "speed"]
