"""What nvcc, NVRTC or the host's compiler warns of, as advice."""

import re

from grader.model.codes import Code
from grader.model.finding import Finding, Location
from grader.model.text import plain
from grader.vgpu.execution.source_lines import Locator

_MOST = 5
# NVIDIA's front end writes file(line), and GCC file:line:column.
_WARNING = re.compile(r"^(.+?)(?:\((\d+)\)|:(\d+):\d+): warning[ #\w-]*: (.*)", re.MULTILINE)


def as_advice(messages: str, locator: Locator) -> list[Finding]:
    """The first few that are about the student's own lines."""
    advice: dict[Location, Finding] = {}
    for path, line, other_line, text in _WARNING.findall(messages):
        if where := locator.resolve(path, int(line or other_line)):
            message = f"The compiler warns: {plain(text, 300).rstrip('.')}."
            advice.setdefault(
                where,
                Finding(code=Code.COMPILER_WARNING, message=message).at(where),
            )
    return list(advice.values())[:_MOST]
