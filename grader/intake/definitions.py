"""What a text seems to say of a function. This chooses what to run, and decides no point."""

import re


def is_written(text: str, function: str) -> bool:
    """Not if the function is absent, or if its last version ends as starter code does."""
    bodies = re.findall(rf"^def {function}\b.*\n((?:[ \t#].*\n|\n)*)", text + "\n", re.MULTILINE)
    if not bodies:
        return function in text or "import *" in text
    statements = [line for line in bodies[-1].split("\n") if line.strip()[:1] not in ("", "#")]
    is_starter = statements and statements[-1].lstrip().startswith("raise NotImplementedError")
    return not is_starter or any(line.lstrip().startswith("return") for line in statements)


def defines(text: str, function: str) -> bool:
    """Whether it binds this name."""
    return bool(re.search(rf"^\s*def {function}\b|^{function}\s*=", text, re.MULTILINE))
