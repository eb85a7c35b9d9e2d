"""The log of a step in GitHub Actions: the feedback, then annotations."""

import hashlib
import re
from collections.abc import Iterator

from grader.model.finding import Finding
from grader.model.result import Result
from grader.model.text import plain
from grader.report import wording
from grader.report.feedback import Feedback, fit_to_size, one_line
from grader.report.format_context import FormatContext

_MAX_MESSAGE = 4000
# The runner skips white space to find `::`, and finds `##[` anywhere in a line.
# It may also skip invisible characters, so we skip all that are not ASCII.
_COMMAND = re.compile(r"^[^!-~\n]*:(?=[^\0-~]*:)|#(?=[^\0-~]*#[^\0-~]*\[)", re.MULTILINE)


def render(result: Result, context: FormatContext) -> str:
    def log(feedback: Feedback) -> str:
        return _with_commands_off(feedback.whole()) + "".join(_commands(feedback, context))

    return fit_to_size(result, log)


def refusal(reason: str) -> str:
    return _command("error", reason, title="Not graded")


def _commands(feedback: Feedback, context: FormatContext) -> Iterator[str]:
    """The runner keeps ten of a kind, so the root cause must come early."""
    result = feedback.result
    yield _command("notice", feedback.headline, title=result.assignment)
    if fault := next((check for check in result.checks if check.reason == "fault"), None):
        yield _command("error", fault.message, title="A fault of the grader, which costs no points")
    if check := wording.unexplained(result):
        yield _command("error", check.message or "Failed.", title=check.title)
    for finding in feedback.findings:
        kind = "error" if wording.is_error(finding) else "warning"
        place = _place(finding, context)
        yield _command(kind, feedback.body(finding), **place, title=feedback.heading(finding))


def _place(finding: Finding, context: FormatContext) -> dict[str, str]:
    if not (file := context.path(finding.file)):
        return {}
    has_line = finding.line and not finding.cell  # a cell's line is not the file's
    return {"file": file, "line": str(finding.line)} if has_line else {"file": file}


def _command(kind: str, message: str, **properties: str) -> str:
    pairs = (
        f"{key}={_escaped(one_line(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    return f"::{kind} {','.join(pairs)}::{_escaped(plain(message, _MAX_MESSAGE))}\n"


def _escaped(text: str) -> str:
    return escape_commands(text).replace("%", "%25").replace("\n", "%0A")


def escape_commands(text: str) -> str:
    """With a space inside whatever would begin a command."""
    return _COMMAND.sub(r"\g<0> ", text)


def _with_commands_off(text: str) -> str:
    """The token that turns commands on again is the text's hash, which the text cannot hold."""
    token = hashlib.sha256(text.encode()).hexdigest()[:32]
    return f"::stop-commands::{token}\n{escape_commands(text)}::{token}::\n"
