"""The points that a result's checks give, apart from those that staff enter."""

from grader.batch.folder import ROUNDING
from grader.model.result import Result


def needs_gpu(result: Result) -> float:
    return round(result.unmeasured - result.unmarked, 2)


def of_checks(result: Result, rule: str) -> float | None:
    """`rule` is for the points that need a GPU. None if it does not settle them."""
    open_, possible = needs_gpu(result), result.possible - result.unmarked
    if not open_ or rule == "zero":
        return result.score
    if rule == "award":
        return result.score + open_
    measurable = round(possible - open_, 2)
    return result.score * possible / measurable if rule == "scale" and measurable > 0 else None


def contradiction(result: Result) -> str:
    """What is inconsistent in a stored result, as when someone has edited its total."""
    if result.lost < -ROUNDING:
        return f"{result.unmeasured:g} of {result.possible:g} points are unmeasured"
    has_all = round(sum(check.possible for check in result.checks), 2) == result.possible
    earned = round(sum(check.score for check in result.checks), 2)
    return f"its checks add up to {earned:g}" if has_all and earned != result.score else ""
