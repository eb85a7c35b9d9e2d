"""The values of --format, one file each. To add one, add a file with these two functions."""

import pkgutil
from importlib import import_module
from typing import Protocol, cast

from grader.model.errors import UsageError
from grader.model.result import Result
from grader.report.format_context import FormatContext


class Format(Protocol):
    def render(self, result: Result, context: FormatContext) -> str:
        """May raise NoScore."""

    def refusal(self, reason: str) -> str:
        """What tells the reader that there is no score. It is empty if silence does."""


def find(name: str) -> Format:
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    if name not in names:
        raise UsageError(f"There is no format {name!r}. Choose from: terminal, {', '.join(names)}.")
    return cast(Format, import_module(f"{__name__}.{name}"))
