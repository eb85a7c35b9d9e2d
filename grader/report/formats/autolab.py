"""Autolab's output: the feedback, then a last line with the score."""

import json

from grader.model.result import Result
from grader.model.text import plain
from grader.report.feedback import Feedback, fitted
from grader.report.final_score import settle
from grader.report.format_context import FormatContext

PROBLEM = "Score"  # the assessment must have a problem of this name


def render(result: Result, context: FormatContext) -> str:
    settlement = settle(result, context.rule)
    return f"{fitted(result, Feedback.whole)}\n{settlement.note}\n{_last_line(settlement.score)}"


def refusal(reason: str) -> str:
    """Autolab stores null as no score. Without a last line it would store a zero."""
    return f"{plain(reason)}\n\nThis submission was not graded.\n{_last_line(None)}"


def _last_line(score: float | None) -> str:
    return json.dumps({"scores": {PROBLEM: score}}, allow_nan=False) + "\n"
