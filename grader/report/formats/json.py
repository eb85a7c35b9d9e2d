"""The content of result.json."""

from grader.model.result import Result
from grader.report.format_context import FormatContext


def render(result: Result, context: FormatContext) -> str:
    return result.to_json().decode()


def refusal(reason: str) -> str:
    return ""
