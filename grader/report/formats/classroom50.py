"""The result.json of Classroom 50, which takes only whole points."""

import json
import math

from grader.model.result import Result
from grader.report.feedback import Feedback, fit_to_size, name
from grader.report.final_score import NoScore, final_score
from grader.report.format_context import FormatContext

IS_OFFICIAL_SCORE = True


def render(result: Result, context: FormatContext) -> str:
    final = final_score(result, context.rule)
    checks = final.checks
    possible = [each.possible for each in checks]
    maxima = _whole(possible, final.possible, list(map(math.ceil, possible)))
    scores = _whole([each.score for each in checks], final.score, maxima)
    if not sum(maxima):
        raise NoScore("Classroom 50 takes whole points, and these checks add up to less than one.")
    variable = context.variables.get

    def document(feedback: Feedback) -> str:
        tests = [
            {
                "test-name": name(check),
                "passed": check.status == "passed"
                or (check.status == "unmeasured" and got == most),
                "score": got,
                "max-score": most,
                "message": feedback.explanation(check),
            }
            for (check, _, _), got, most in zip(checks, scores, maxima, strict=True)
        ]
        content = {
            "schema": "classroom50/result/v1",
            "classroom": variable("CLASSROOM", ""),
            "assignment": variable("ASSIGNMENT", result.assignment),
            "submission": variable("SUBMISSION_TAG", ""),
            "commit": variable("COMMIT_URL", ""),
            "release": variable("RELEASE_URL", ""),
            "review": variable("REVIEW_URL") or variable("COMMIT_URL", ""),
            "datetime": f"{context.time:%Y-%m-%dT%H:%M:%SZ}",  # its runner puts in the commit's
            "score": sum(scores),
            "max-score": sum(maxima),
            "tests": tests,
            "note": final.note,
        }
        return json.dumps(content, indent=2, allow_nan=False) + "\n"

    return fit_to_size(result, document)


def refusal(reason: str) -> str:
    """The exit status tells Classroom 50."""
    return ""


def _whole(parts: list[float], total: float, caps: list[int]) -> list[int]:
    """Whole numbers near the parts, whose sum is the rounded total."""
    whole = [min(math.floor(part), cap) for part, cap in zip(parts, caps, strict=True)]
    for _ in range(min(math.floor(total + 0.5), sum(caps)) - sum(whole)):
        open_ = (index for index, cap in enumerate(caps) if whole[index] < cap)
        whole[max(open_, key=lambda index: parts[index] - whole[index])] += 1
    return whole
