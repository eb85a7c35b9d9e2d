"""The content of result.json."""

from grader.model.result import Result
from grader.report.occasion import Occasion


def render(result: Result, occasion: Occasion) -> str:
    return result.to_json().decode()


def refusal(reason: str) -> str:
    return ""
