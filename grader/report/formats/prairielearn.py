"""The results.json of an external grader in PrairieLearn, which escapes these texts itself."""

import json

from grader.model.result import Result
from grader.model.text import plain
from grader.report.feedback import Feedback, fit_to_size, name
from grader.report.final_score import final_score
from grader.report.format_context import FormatContext

IS_OFFICIAL_SCORE = True


def render(result: Result, context: FormatContext) -> str:
    final = final_score(result, context.rule)

    def document(feedback: Feedback) -> str:
        tests = [
            {
                "name": name(check),
                "points": score,
                "max_points": possible,
                "message": feedback.explanation(check),
            }
            for check, score, possible in final.checks
        ]
        return _json(
            gradable=True,
            score=final.score / final.possible,
            message=final.note,
            output=feedback.overview(),
            tests=tests,
        )

    return fit_to_size(result, document)


def refusal(reason: str) -> str:
    """This costs no attempt."""
    errors = ["This submission was not graded, and has no score."]
    return _json(gradable=False, format_errors=errors, output=plain(reason))


def _json(**content: object) -> str:
    return json.dumps(content, indent=2, allow_nan=False) + "\n"
