"""The student's Python that has been loaded, for findings that must point away from the error."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from grader.model.finding import Location
from grader.worker.lines.locator import StudentFiles


def namespaces(files: StudentFiles) -> list[dict[str, Any]]:
    """Those of the student's modules. A notebook that is run whole has no file."""
    every = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    return [
        names
        for names in every
        if files.resolve(str(names.get("__file__")), 1)
        or (names.get("__name__") == "__main__" and "__file__" not in names)
    ]


def nodes(files: StudentFiles) -> Iterator[tuple[ast.AST, Location]]:
    """Every statement and expression, with its place."""
    texts: dict[str, str | bytes] = {str(files.folder / n): t for n, t in files._cells.items()}
    for path in filter(None, (names.get("__file__") for names in namespaces(files))):
        with suppress(OSError):
            texts.setdefault(path, Path(path).read_bytes())
    for path, text in texts.items():
        with suppress(SyntaxError, ValueError, RecursionError):
            for node in ast.walk(ast.parse(text)):
                if hasattr(node, "lineno") and (where := files.resolve(path, node.lineno)):
                    yield node, where
