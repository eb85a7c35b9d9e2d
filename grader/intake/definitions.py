"""Whether a text defines a function, and more than starter code. It only chooses what to run."""

import re

from grader.intake.file_kinds import is_native
from grader.model import c_text


def is_written(text: str, function: str) -> bool:
    """Not if the function is absent, or if its last version ends as starter code does."""
    bodies = re.findall(rf"^def {function}\b.*\n((?:[ \t#].*\n|\n)*)", text + "\n", re.MULTILINE)
    if not bodies:
        return function in text or "import *" in text
    statements = [line for line in bodies[-1].split("\n") if line.strip()[:1] not in ("", "#")]
    is_starter = statements and statements[-1].lstrip().startswith("raise NotImplementedError")
    return not is_starter or any(line.lstrip().startswith("return") for line in statements)


def is_written_in(file: str, text: str, function: str) -> bool:
    """In Python or in C, as the file's name says."""
    return c_text.is_written(text, function) if is_native(file) else is_written(text, function)


def defines(text: str, function: str) -> bool:
    """Whether it binds this name."""
    return bool(re.search(rf"^\s*def {function}\b|^{function}\s*=", text, re.MULTILINE))
