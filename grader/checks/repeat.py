"""The command that runs one case again, on the same inputs."""

import re
import shlex
from pathlib import Path

from grader.checks.calling.context import GradingContext
from grader.checks.rubric import Case
from grader.course.lookup import default_course
from grader.model.text import plain

_DEVICE_ID = re.compile(r"\[virtual\]$|-virtual(?=\]$)")
_SELECTABLE = re.compile(r"[\w:+.\[\]\\/-]+")  # what pytest's -k takes as one name


def command(context: GradingContext, case: Case) -> str:
    if case.is_secret or (case.is_hidden and context.options.is_handed_in):
        return ""  # a student cannot run it
    words = ["grade", context.assignment.name]
    is_here = not context.options.is_handed_in
    if is_here and context.path != Path():
        words.append(
            f"./{context.path}" if str(context.path).startswith("-") else str(context.path)
        )
    if is_here and context.assignment.course != default_course().resolve():
        words += ["--course", str(context.assignment.course)]
    name = case.item.name
    if context.may_have_gpu and not case.needs_gpu:
        name = _DEVICE_ID.sub("", name)
        words += ["--device", "virtual"]
    selection = name if _SELECTABLE.fullmatch(name) else case.criterion.name
    words += ["--seed", str(context.seed), "-k", selection]
    words += ["--show-hidden"] if case.is_hidden else []
    return plain(shlex.join(words), 1000)
