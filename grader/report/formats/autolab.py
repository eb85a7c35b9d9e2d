"""Autolab's output: the feedback, then a last line with the score."""

import json

from grader.model.result import Result
from grader.model.text import plain
from grader.report.feedback import Feedback, fit_to_size
from grader.report.final_score import final_score
from grader.report.format_context import FormatContext

IS_OFFICIAL_SCORE = True
PROBLEM = "Score"  # the assessment must have a problem of this name


def render(result: Result, context: FormatContext) -> str:
    final = final_score(result, context.rule)
    return f"{fit_to_size(result, Feedback.whole)}\n{final.note}\n{_last_line(final.score)}"


def refusal(reason: str) -> str:
    """Autolab stores null as no score. Without a last line it would store a zero."""
    return f"{plain(reason)}\n\nThis submission was not graded.\n{_last_line(None)}"


def _last_line(score: float | None) -> str:
    return json.dumps({"scores": {PROBLEM: score}}, allow_nan=False) + "\n"
