"""Gradescope's results.json."""

import json

from grader.model.result import Result
from grader.report.feedback import Feedback, fitted, name
from grader.report.final_score import Settled, settle
from grader.report.format_context import FormatContext


def render(result: Result, context: FormatContext) -> str:
    settlement = settle(result, context.rule)

    def document(feedback: Feedback) -> str:
        content = {
            "score": settlement.score,
            "output": f"{settlement.note}\n\n{feedback.overview()}",
            "output_format": "text",  # the default is HTML
            "test_output_format": "text",
            "test_name_format": "text",
            "tests": [_test(feedback, settled) for settled in settlement.checks],
        }
        return json.dumps(content, indent=2, allow_nan=False) + "\n"

    return fitted(result, document)


def refusal(reason: str) -> str:
    """With no results, Gradescope says that the autograder failed."""
    return ""


def _test(feedback: Feedback, settled: Settled) -> dict[str, object]:
    check = settled.check
    test: dict[str, object] = {"name": name(check), "output": feedback.explanation(check)}
    test |= {"score": settled.score, "max_score": settled.possible}
    if check.status != "unmeasured":
        test["status"] = "passed" if check.status == "passed" else "failed"
    return test
