"""One file for each value of --format, which is the file's name.

To add one, add a file here and change nothing else; autolab.py is a short example. It defines

    render(result: Result, context: FormatContext) -> str
    refusal(reason: str) -> str

`refusal` is printed when there is no score, and may be "" if the exit status says enough. `render`
may raise NoScore, as `final_score` does. feedback.py has the Result as pieces of plain text.

A format that gives a platform the score that counts also sets IS_OFFICIAL_SCORE = True. The checks
in a student's own repository are then not used unless --course names them.
"""

import pkgutil
from importlib import import_module
from types import ModuleType

from grader.model.errors import UsageError


def names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def find(name: str) -> ModuleType:
    if name not in names():
        choices = ", ".join(["terminal", *names()])
        raise UsageError(f"There is no format {name!r}. Choose from: {choices}.")
    return import_module(f"{__name__}.{name}")


def is_official_score(name: str) -> bool:
    return name in names() and getattr(find(name), "IS_OFFICIAL_SCORE", False)
