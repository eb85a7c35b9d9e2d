"""Gradescope's results.json."""

import json

from grader.model.result import Result
from grader.report.feedback import Feedback, fit_to_size, name
from grader.report.final_score import CheckScore, final_score
from grader.report.format_context import FormatContext

IS_OFFICIAL_SCORE = True


def render(result: Result, context: FormatContext) -> str:
    final = final_score(result, context.rule)

    def document(feedback: Feedback) -> str:
        content = {
            "score": final.score,
            "output": f"{final.note}\n\n{feedback.overview()}",
            "output_format": "text",  # the default is HTML
            "test_output_format": "text",
            "test_name_format": "text",
            "tests": [_test(feedback, scored) for scored in final.checks],
        }
        return json.dumps(content, indent=2, allow_nan=False) + "\n"

    return fit_to_size(result, document)


def refusal(reason: str) -> str:
    """With no results, Gradescope says that the autograder failed."""
    return ""


def _test(feedback: Feedback, scored: CheckScore) -> dict[str, object]:
    check = scored.check
    test: dict[str, object] = {"name": name(check), "output": feedback.explanation(check)}
    test |= {"score": scored.score, "max_score": scored.possible}
    if check.status != "unmeasured":
        test["status"] = "passed" if check.status == "passed" else "failed"
    return test
